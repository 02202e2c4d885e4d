load("//bazel:cc.bzl", "VECTORISE", "library", "test")
load("//bazel:cuda.bzl", "cuda_library")

# Free of Abseil, for nvcc to read.
library(
    name = "samplers",
    hdrs = [
        "grid.h",
        "grid_samplers.h",
        "library_math.h",
        "minstd.h",
        "samplers.h",
        "thrust_samplers.h",
    ],
    deps = ["//kernels/math"],
)

library(
    name = "vector_loop",
    textual_hdrs = ["vector_loop.cc"],
    deps = [
        "//kernels/backends/cpu:highway",
        "//kernels/math",
    ],
)

library(
    name = "rules",
    deps = [
        ":samplers",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "twister",
    copts = VECTORISE,
    deps = [
        ":vector_loop",
        "//kernels/base:entropy",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "sequence",
    deps = [
        ":vector_loop",
        "//kernels/backends/cpu:tile_writer",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "torch_generator",
    deps = [
        ":samplers",
        ":twister",
    ],
)

library(
    name = "torch_calls",
    copts = VECTORISE,
    deps = [
        ":rules",
        ":sequence",
        ":torch_generator",
    ],
)

library(
    name = "torch_permutation",
    deps = [
        ":rules",
        ":sequence",
        ":torch_generator",
    ],
)

library(
    name = "torch_truncated_normal",
    deps = [":torch_calls"],
)

library(
    name = "paddle_calls",
    copts = VECTORISE,
    deps = [
        ":rules",
        ":sequence",
        ":twister",
    ],
)

library(
    name = "paddle_twister_stream",
    deps = [
        ":rules",
        ":twister",
    ],
)

library(
    name = "grid_stream",
    deps = [
        ":rules",
        "//kernels/base:entropy",
    ],
)

library(
    name = "grid_cpu",
    copts = VECTORISE,
    deps = [
        ":samplers",
        ":vector_loop",
        "//kernels/backends/cpu:philox_blocks",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "thrust_cpu",
    copts = VECTORISE,
    deps = [
        ":samplers",
        ":vector_loop",
        "//kernels/backends/cpu:group_kernel",
    ],
)

[
    cuda_library(
        name = name,
        deps = [
            samplers,
            "//kernels/backends/cuda:fill",
        ],
    )
    for name, samplers in {
        "grid_cuda": ":samplers",
        "thrust_cuda": ":samplers",
        "xpu_cuda": "//kernels/streams/native:samplers",
    }.items()
]

library(
    name = "streams",
    srcs = [
        "cinn.cc",
        "cuda_kernel.h",
        "paddle_cpu.cc",
        "paddle_gpu.cc",
        "paddle_xpu.cc",
        "torch_cpu.cc",
        "torch_cuda.cc",
    ],
    hdrs = [
        "paddle_xpu.h",
        "streams.h",
    ],
    copts = VECTORISE,
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":grid_cpu",
        ":grid_cuda",
        ":grid_stream",
        ":paddle_calls",
        ":paddle_twister_stream",
        ":thrust_cpu",
        ":thrust_cuda",
        ":torch_permutation",
        ":torch_truncated_normal",
        ":xpu_cuda",
        "//kernels/backends/cuda:cuda_status",
        "//kernels/dispatch:registry",
        "//kernels/streams/native:parameters",
    ],
)

test(
    name = "frameworks_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":streams",
        "//kernels/backends/cpu:tile_writer",
        "//kernels/testing",
        "//kernels/testing:vectors",
    ],
)
