load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "ziggurat",
    srcs = [
        "ziggurat.cc",
        "ziggurat_tables.h",
    ],
    copts = VECTORISE,
    deps = [
        "//kernels/math",
        "//kernels/streams/engines:pcg",
    ],
)

library(
    name = "legacy_engine",
    deps = ["//kernels/streams/engines:twister"],
)

library(
    name = "integers",
    deps = [
        "//kernels/streams/engines:rules",
        "//kernels/streams/engines:table_sequence",
    ],
)

library(
    name = "fraction",
    deps = ["//kernels/math"],
)

library(
    name = "calls",
    copts = VECTORISE,
    deps = [
        ":fraction",
        ":integers",
        ":legacy_engine",
        ":ziggurat",
        "//kernels/streams/engines:sampler_call",
    ],
)

library(
    name = "seed_sequence",
    deps = ["//kernels/dispatch:registry"],
)

library(
    name = "streams",
    srcs = [
        "poisson.h",
        "streams.cc",
    ],
    copts = VECTORISE,
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":calls",
        ":fraction",
        ":seed_sequence",
        "//kernels/streams/engines:samplers",
        "//kernels/streams/engines:sequential_rows",
    ],
)
