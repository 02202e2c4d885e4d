load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "stream",
    copts = VECTORISE,
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/base:entropy",
        "//kernels/streams/engines:sampler_call",
        "//kernels/streams/engines:sequential_rows",
        "//kernels/streams/paddle:rules",
    ],
)
