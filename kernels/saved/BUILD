load("//bazel:cc.bzl", "library")

library(
    name = "parameters",
    visibility = ["//bazel:product"],
    deps = ["//kernels/tensor"],
)

library(
    name = "checksum",
    visibility = ["//bazel:product"],
    deps = [
        ":parameters",
        "//kernels/base:crc32c",
    ],
)

library(
    name = "json_fields",
    deps = [
        "//kernels/base:errors",
        "@env//:json",
    ],
)

library(
    name = "json",
    visibility = ["//bazel:product"],
    deps = [
        ":checksum",
        ":json_fields",
        "//kernels/dispatch:registry",
    ],
)
