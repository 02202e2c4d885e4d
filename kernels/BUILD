load("//bazel:cc.bzl", "library")
load("//bazel:cuda.bzl", "if_cuda")

library(
    name = "builtin",
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/dispatch:backend",
        "//kernels/streams/cinn:stream",
        "//kernels/streams/jax:stream",
        "//kernels/streams/native:stream",
        "//kernels/streams/numpy:streams",
        "//kernels/streams/paddle:streams",
        "//kernels/streams/torch:streams",
        "//kernels/streams/triton:stream",
    ] + select({
        "@env//:self_contained": [],
        "//conditions:default": if_cuda(["//kernels/backends/cuda:backend"]),
    }),
)
