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
        "operand_bounds.cc",
        "operand_checks.cc",
        "operand_map.cc",
        "operand_part.cc",
        "patterns.cc",
        "region.cc",
        "shard.cc",
    ],
    hdrs = [
        "layout.h",
        "operand_bounds.h",
        "operand_checks.h",
        "operand_map.h",
        "operand_part.h",
        "patterns.h",
        "region.h",
        "selection.h",
        "shard.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        ":runs",
        "//kernels/base:pacer",
        "//kernels/base:stop_token",
        "//kernels/tensor",
    ],
)

library(
    name = "selected_bytes",
    visibility = ["//bazel:product"],
    deps = [":selection"],
)
