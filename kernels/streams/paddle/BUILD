load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "rules",
    visibility = ["//kernels/streams/cinn:__pkg__"],
    deps = [
        "//kernels/streams/engines:rules",
        "//kernels/streams/engines:samplers",
    ],
)

library(
    name = "samplers",
    hdrs = [
        "binomial.h",
        "cpu_samplers.h",
        "fractions.h",
        "gpu_samplers.h",
        "truncated_normal.h",
        "unfused_math.h",
    ],
    deps = [
        ":rules",
        "//kernels/streams/engines:glibc_math",
        "//kernels/streams/engines:sampler_call",
        "//kernels/streams/engines:twister",
        "//kernels/streams/torch:samplers",
    ],
)

library(
    name = "calls",
    copts = VECTORISE,
    deps = [":samplers"],
)

library(
    name = "permutation",
    deps = [
        "//kernels/streams/engines:table_sequence",
        "//kernels/streams/engines:twister",
    ],
)

library(
    name = "row_draws",
    copts = VECTORISE,
    deps = [
        ":samplers",
        "//kernels/streams/engines:row_sequence",
    ],
)

library(
    name = "twister_stream",
    deps = [
        ":rules",
        "//kernels/streams/engines:stream_table",
        "//kernels/streams/engines:twister",
    ],
)

library(
    name = "thrust_samplers",
    visibility = ["//kernels/backends/cuda:__subpackages__"],
    deps = ["//kernels/streams/engines:samplers"],
)

library(
    name = "thrust_cpu",
    copts = VECTORISE,
    deps = [
        ":thrust_samplers",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:vector_loop",
    ],
)

library(
    name = "streams",
    srcs = [
        "cpu_stream.cc",
        "gpu_stream.cc",
        "xpu_stream.cc",
    ],
    hdrs = [
        "cpu_stream.h",
        "gpu_stream.h",
        "xpu_stream.h",
    ],
    copts = VECTORISE,
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":calls",
        ":permutation",
        ":row_draws",
        ":thrust_cpu",
        ":twister_stream",
        "//kernels/streams/engines:grid_cpu",
        "//kernels/streams/engines:grid_stream",
        "//kernels/streams/engines:launch_rows",
        "//kernels/streams/engines:sequential_rows",
        "//kernels/streams/engines:threads_cpu",
        "//kernels/streams/native:stream",
        "//kernels/streams/torch:cuda_permutation",
        "//kernels/streams/torch:packed_cpu",
    ],
)
