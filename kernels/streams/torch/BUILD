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
    visibility = ["//client/python/native:__pkg__"],
    deps = [
        "//kernels/streams/engines:samplers",
        "//kernels/streams/engines:twister",
    ],
)

library(
    name = "samplers",
    hdrs = [
        "binomial.h",
        "fractions.h",
        "gamma.h",
        "poisson.h",
        "randoms.h",
    ],
    visibility = ["//kernels/streams/paddle:__pkg__"],
    deps = [
        "//kernels/streams/engines:samplers",
        "//kernels/streams/engines:threads",
    ],
)

library(
    name = "normal_call",
    deps = [
        ":generator",
        ":samplers",
        "//kernels/streams/engines:sampler_call",
    ],
)

library(
    name = "calls",
    copts = VECTORISE,
    deps = [
        ":normal_call",
        ":rules",
    ],
)

library(
    name = "old_calls",
    copts = VECTORISE,
    deps = [":calls"],
)

library(
    name = "permutation",
    deps = [
        ":generator",
        ":rules",
        "//kernels/streams/engines:table_sequence",
    ],
)

library(
    name = "truncated_normal",
    deps = [":calls"],
)

library(
    name = "packed",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/streams/engines:samplers",
        "//kernels/tensor:dtype",
    ],
)

library(
    name = "packed_cpu",
    copts = VECTORISE,
    visibility = ["//kernels/streams/paddle:__pkg__"],
    deps = [
        ":packed",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:philox_blocks",
        "//kernels/backends/cpu:vector_loop",
    ],
)

library(
    name = "cuda_draws",
    deps = [
        ":packed",
        ":rules",
        "//kernels/streams/engines:grid_stream",
        "//kernels/streams/engines:launch_rows",
    ],
)

library(
    name = "cuda_permutation",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":cuda_draws",
        "//kernels/streams/engines:grid_cpu",
        "//kernels/streams/engines:table_sequence",
    ],
)

library(
    name = "cuda_table",
    visibility = ["//kernels/backends/cuda:__subpackages__"],
    deps = [
        ":cuda_permutation",
        ":samplers",
        "//kernels/streams/attention:draws",
    ],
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
        "streams.h",
    ],
    copts = VECTORISE,
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":cuda_table",
        ":old_calls",
        ":packed_cpu",
        ":permutation",
        ":truncated_normal",
        "//kernels/streams/attention:cpu_kernel",
        "//kernels/streams/engines:grid_cpu",
        "//kernels/streams/engines:grid_stream",
        "//kernels/streams/engines:sequential_rows",
        "//kernels/streams/engines:threads_cpu",
    ],
)
