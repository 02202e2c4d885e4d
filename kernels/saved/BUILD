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
