load("//bazel:cc.bzl", "library")

library(
    name = "expand_onto",
    visibility = ["//bazel:product"],
    deps = ["//kernels/dispatch:expansion"],
)

library(
    name = "cuda_ipc",
    visibility = ["//bazel:product"],
    deps = ["//kernels/dispatch:backend"],
)

library(
    name = "resident_buffer",
    visibility = ["//bazel:product"],
    deps = [":expand_onto"],
)
