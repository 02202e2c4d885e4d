load("//bazel:cc.bzl", "library")

library(
    name = "builtin",
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/dispatch:registry",
        "//kernels/frameworks:streams",
        "//kernels/streams/native:stream",
    ],
)
