# Each stream's kernels and launches.

load("//bazel:cc.bzl", "library")
load("//bazel:cuda.bzl", "cuda_library")

package(default_visibility = ["//kernels/backends/cuda:__subpackages__"])

cuda_library(
    name = "grid_launch",
    deps = [
        "//kernels/backends/cuda/launch:fill",
        "//kernels/streams/engines:samplers",
    ],
)

cuda_library(
    name = "packed_launch",
    deps = [
        "//kernels/backends/cuda/launch:fill",
        "//kernels/streams/torch:packed",
    ],
)

cuda_library(
    name = "attention_launch",
    deps = [
        "//kernels/backends/cuda/launch:fill",
        "//kernels/streams/attention:masks",
    ],
)

cuda_library(
    name = "triton_launch",
    deps = [
        "//kernels/backends/cuda/launch:fill",
        "//kernels/streams/triton:samplers",
    ],
)

cuda_library(
    name = "thrust_launch",
    deps = [
        "//kernels/backends/cuda/launch:fill",
        "//kernels/streams/paddle:thrust_samplers",
    ],
)

library(
    name = "word_source",
    hdrs = ["word_source.cuh"],
    deps = ["//kernels/distributions"],
)

cuda_library(
    name = "native_kernel",
    deps = [
        ":word_source",
        "//kernels/backends/cuda/launch:fill",
        "//kernels/backends/cuda/launch:launching_kernel",
        "//kernels/streams/native:choose_sampler",
        "//kernels/streams/paddle:streams",
    ],
)

cuda_library(
    name = "element_kernel",
    deps = [
        "//kernels/backends/cuda/launch:elements",
        "//kernels/backends/cuda/launch:operand_kernel",
        "//kernels/streams/native:choose_sampler",
    ],
)

cuda_library(
    name = "row_kernel",
    deps = [
        "//kernels/backends/cuda/launch:elements",
        "//kernels/backends/cuda/launch:prepared_kernel",
        "//kernels/backends/cuda/launch:sort",
        "//kernels/streams/native:choose_sampler",
        "//kernels/streams/native:weights",
    ],
)

cuda_library(
    name = "jax_kernel",
    deps = [
        "//kernels/backends/cuda/launch:launching_kernel",
        "//kernels/backends/cuda/launch:shuffle_kernel",
        "//kernels/streams/jax:draws",
    ],
)

library(
    name = "thread_kernel",
    hdrs = ["thread_kernel.cuh"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/backends/cuda/launch:fill",
        "//kernels/backends/cuda/launch:operand_kernel",
        "//kernels/streams/engines:threads",
    ],
)

cuda_library(
    name = "torch_shuffle",
    deps = [
        ":grid_launch",
        "//kernels/backends/cuda/launch:shuffle_kernel",
        "//kernels/streams/torch:cuda_permutation",
    ],
)

cuda_library(
    name = "paddle_kernels",
    deps = [
        ":grid_launch",
        ":packed_launch",
        ":thread_kernel",
        ":thrust_launch",
        ":torch_shuffle",
        "//kernels/backends/cuda/launch:on_gpu",
        "//kernels/streams/paddle:streams",
    ],
)

cuda_library(
    name = "torch_kernels",
    deps = [
        ":attention_launch",
        ":grid_launch",
        ":packed_launch",
        ":thread_kernel",
        ":torch_shuffle",
        "//kernels/backends/cuda/launch:on_gpu",
        "//kernels/streams/torch:cuda_table",
        "//kernels/streams/torch:streams",
    ],
)
