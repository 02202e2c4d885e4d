load("//bazel:cc.bzl", "library")

library(
    name = "local",
    visibility = ["//client:__subpackages__"],
    deps = [
        "//kernels:builtin",
        "//kernels/base:float_environment",
        "//kernels/generator",
        "//proto:requests",
    ],
)
