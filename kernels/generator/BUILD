load("//bazel:cc.bzl", "library")

library(
    name = "this_process",
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/base:float_environment",
        "//kernels/dispatch:devices",
    ],
)

library(
    name = "strides",
    deps = ["//kernels/selection"],
)

library(
    name = "fill",
    deps = [
        ":strides",
        ":this_process",
        "//kernels:builtin",
        "//kernels/resident:expand_onto",
    ],
)

library(
    name = "generator",
    visibility = ["//bazel:product"],
    deps = [":fill"],
)
