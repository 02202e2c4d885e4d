load("//bazel:cc.bzl", "library")

library(
    name = "local",
    visibility = ["//client:__subpackages__"],
    deps = [
        "//kernels:builtin",
        "//kernels/base:float_environment",
        "//kernels/dispatch:devices",
        "//kernels/resident:expand_onto",
        "//proto:requests",
    ],
)
