# The GPUs: finding them, their memory and their errors. Nothing here knows a stream.

load("//bazel:cc.bzl", "library")
load("//bazel:cuda.bzl", "cuda_library")

package(default_visibility = ["//kernels/backends/cuda:__subpackages__"])

library(
    name = "cuda_status",
    deps = [
        "//kernels/base:errors",
        "@env//:cuda_runtime",
    ],
)

library(
    name = "current_device",
    deps = [":cuda_status"],
)

cuda_library(
    name = "diagonal",
    deps = ["//kernels/backends/cuda/launch:fill"],
)

cuda_library(
    name = "gather",
    deps = ["//kernels/backends/cuda/launch:fill"],
)

library(
    name = "queue_memory",
    deps = [
        ":cuda_status",
        "//kernels/base:mutex",
    ],
)

library(
    name = "cuda_memory",
    deps = [
        ":current_device",
        ":gather",
        ":queue_memory",
        "//kernels/backends/cuda/launch:launching_kernel",
    ],
)

library(
    name = "cuda_device",
    deps = [
        ":cuda_memory",
        ":diagonal",
        ":queue_memory",
        "//kernels/base:mutex",
    ],
)

library(
    name = "compatibility",
    deps = ["@env//:absl"],
)

library(
    name = "discovery",
    deps = [
        ":compatibility",
        ":cuda_device",
        "//bazel:cuda_architectures",
        "//kernels/dispatch:backend",
    ],
)
