load("//bazel:cc.bzl", "VECTORISE", "library")

# Free of Abseil, which nvcc is slow to read.
library(
    name = "samplers",
    hdrs = [
        "cuda_circuits.h",
        "cuda_functions.h",
        "cuda_math.h",
        "cuda_tables.h",
        "glibc_log.h",
        "grid.h",
        "grid_samplers.h",
        "library_math.h",
        "minstd.h",
        "samplers.h",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = ["//kernels/math"],
)

library(
    name = "rules",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = ["//kernels/dispatch:interfaces"],
)

library(
    name = "twister_polynomial",
    copts = VECTORISE,
)

library(
    name = "pcg_lanes",
    textual_hdrs = ["pcg_lanes.cc"],
    deps = ["//kernels/backends/cpu:highway"],
)

library(
    name = "pcg",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        ":pcg_lanes",
        "//kernels/base:entropy",
        "//kernels/base:errors",
    ],
)

library(
    name = "row_sequence",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [":sequence"],
)

library(
    name = "table_sequence",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [":sequence"],
)

library(
    name = "twister",
    copts = VECTORISE,
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        ":twister_polynomial",
        "//kernels/backends/cpu:vector_loop",
        "//kernels/base:entropy",
        "//kernels/dispatch:interfaces",
        "//kernels/math",
    ],
)

library(
    name = "sequence",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        "//kernels/backends/cpu:tile_writer",
        "//kernels/base:mutex",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "glibc_math",
    srcs = [
        "glibc_math.cc",
        "glibc_tables.h",
    ],
    copts = VECTORISE,
    textual_hdrs = ["glibc_math.cc"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":samplers",
        "//kernels/backends/cpu:highway",
    ],
)

library(
    name = "best_target",
    deps = ["//kernels/backends/cpu:vector_loop"],
)

library(
    name = "stream_table",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = ["//kernels/dispatch:registry"],
)

library(
    name = "scalar_sampler",
    deps = ["//kernels/selection"],
)

library(
    name = "sequential_rows",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        ":best_target",
        ":scalar_sampler",
        ":sequence",
        ":stream_table",
    ],
)

library(
    name = "threads",
    visibility = ["//kernels:__subpackages__"],
    deps = [":scalar_sampler"],
)

library(
    name = "threads_cpu",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":best_target",
        ":threads",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "launch_rows",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":stream_table",
        ":threads",
    ],
)

library(
    name = "sampler_call",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        ":best_target",
        ":sequence",
    ],
)

library(
    name = "grid_stream",
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        ":samplers",
        ":stream_table",
        "//kernels/base:entropy",
    ],
)

library(
    name = "grid_cpu",
    copts = VECTORISE,
    visibility = ["//kernels/streams:__subpackages__"],
    deps = [
        ":samplers",
        "//kernels/backends/cpu:philox_blocks",
        "//kernels/backends/cpu:vector_loop",
        "//kernels/dispatch:interfaces",
    ],
)
