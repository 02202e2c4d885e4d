load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "legacy_engine",
    deps = ["//kernels/streams/engines:twister"],
)

library(
    name = "engine_at",
    deps = [
        ":legacy_engine",
        "//kernels/streams/engines:pcg",
    ],
)

library(
    name = "standard",
    srcs = [
        "standard.cc",
        "ziggurat.cc",
        "ziggurat_tables.h",
    ],
    copts = VECTORISE,
    deps = [
        ":legacy_engine",
        "//kernels/streams/engines:glibc_math",
        "//kernels/streams/engines:pcg",
        "//kernels/streams/engines:sequence",
    ],
)

library(
    name = "tile",
    copts = VECTORISE,
    deps = [
        "//kernels/streams/engines:row_sequence",
        "//kernels/streams/engines:sequential_rows",
    ],
)

library(
    name = "tables",
    srcs = [
        "binomial.h",
        "categorical.h",
        "counts.h",
        "gammas.h",
        "integers.h",
        "python_samplers.h",
        "reals.h",
        "shuffles.h",
        "tables.cc",
    ],
    copts = VECTORISE,
    deps = [
        ":engine_at",
        ":standard",
        ":tile",
        "//kernels/streams/engines:rules",
        "//kernels/streams/engines:sampler_call",
        "//kernels/streams/engines:table_sequence",
        "//kernels/streams/native:many_masses",
    ],
)

library(
    name = "seed_sequence",
    deps = [
        "//kernels/dispatch:registry",
        "//kernels/streams/engines:pcg",
    ],
)

library(
    name = "streams",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":engine_at",
        ":seed_sequence",
        ":tables",
    ],
)
