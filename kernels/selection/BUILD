load("//bazel:cc.bzl", "library")

library(
    name = "runs",
    hdrs = [
        "diagonal_patch.h",
        "runs.h",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = ["//kernels/math"],
)

library(
    name = "selection",
    srcs = [
        "layout.cc",
        "patterns.cc",
        "region.cc",
        "shard.cc",
    ],
    hdrs = [
        "layout.h",
        "patterns.h",
        "region.h",
        "selection.h",
        "shard.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        ":runs",
        "//kernels/base:stop_token",
        "//kernels/tensor",
    ],
)
