# What every stream's kernels are made from.

load("//bazel:cc.bzl", "library")
load("//bazel:cuda.bzl", "cuda_library")

package(default_visibility = ["//kernels/backends/cuda:__subpackages__"])

library(
    name = "fill",
    hdrs = ["fill.cuh"],
    deps = [
        "//kernels/math",
        "//kernels/selection:runs",
    ],
)

library(
    name = "launching_kernel",
    deps = [
        "//kernels/backends/cuda/device:cuda_status",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "prepared_kernel",
    deps = [
        "//kernels/backends/cuda/device:current_device",
        "//kernels/backends/cuda/device:queue_memory",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "elements",
    hdrs = ["elements.cuh"],
    deps = [
        ":fill",
        "//kernels/distributions",
    ],
)

cuda_library(
    name = "sort",
    deps = ["//kernels/backends/cuda/device:queue_memory"],
)

library(
    name = "operand_kernel",
    deps = [
        ":launching_kernel",
        ":prepared_kernel",
    ],
)

library(
    name = "on_gpu",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":launching_kernel",
    ],
)

library(
    name = "shuffle_kernel",
    hdrs = ["shuffle_kernel.cuh"],
    deps = [
        ":elements",
        ":prepared_kernel",
        ":sort",
    ],
)
