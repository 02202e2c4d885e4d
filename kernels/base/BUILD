load("//bazel:cc.bzl", "library")

library(
    name = "choices",
    visibility = ["//bazel:product"],
    deps = [":errors"],
)

library(
    name = "crc32c",
    srcs = select({
        "@env//:no_isal": ["crc32c_bitwise.cc"],
        "@env//:self_contained": ["crc32c_bitwise.cc"],
        "//conditions:default": ["crc32c.cc"],
    }),
    visibility = ["//bazel:product"],
    deps = select({
        "@env//:no_isal": [],
        "@env//:self_contained": [],
        "//conditions:default": [
            "@env//:absl",
            "@env//:isal",
        ],
    }),
)

library(
    name = "entropy",
    visibility = ["//bazel:product"],
    deps = ["@env//:absl"],
)

library(
    name = "errors",
    visibility = ["//bazel:product"],
    deps = ["@env//:absl"],
)

library(
    name = "files",
    visibility = ["//bazel:product"],
    deps = [":errors"],
)

library(
    name = "float_environment",
    visibility = ["//bazel:product"],
)

library(
    name = "pacer",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":errors",
        ":stop_token",
    ],
)

library(
    name = "stop_token",
    visibility = ["//bazel:product"],
    deps = ["@env//:absl"],
)

library(
    name = "version",
    visibility = ["//bazel:product"],
)

library(
    name = "mutex",
    visibility = ["//bazel:product"],
    deps = ["@env//:absl"],
)
