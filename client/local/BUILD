load("//bazel:cc.bzl", "library")

library(
    name = "short_draws",
    deps = ["//kernels/tensor"],
)

library(
    name = "local",
    visibility = ["//client:__subpackages__"],
    deps = [
        ":short_draws",
        "//kernels:builtin",
        "//kernels/base:float_environment",
        "//kernels/generator",
        "//kernels/resident:expand_onto",
        "//proto:requests",
    ],
)
