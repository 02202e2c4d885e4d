load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "rules",
    deps = [
        "//kernels/streams/engines:rules",
        "//kernels/streams/engines:samplers",
    ],
)

library(
    name = "generator",
    deps = [
        "//kernels/streams/engines:samplers",
        "//kernels/streams/engines:twister",
    ],
)

library(
    name = "calls",
    copts = VECTORISE,
    deps = [
        ":generator",
        ":rules",
        "//kernels/streams/engines:sampler_call",
    ],
)

library(
    name = "permutation",
    deps = [
        ":generator",
        ":rules",
        "//kernels/streams/engines:sequence",
    ],
)

library(
    name = "truncated_normal",
    deps = [":calls"],
)

library(
    name = "streams",
    srcs = [
        "cpu_stream.cc",
        "cuda_stream.cc",
    ],
    hdrs = [
        "cpu_stream.h",
        "cuda_stream.h",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":permutation",
        ":truncated_normal",
        "//kernels/dispatch:registry",
        "//kernels/streams/engines:grid_cpu",
        "//kernels/streams/engines:grid_stream",
    ],
)
