load("//bazel:cc.bzl", "library")
load("//bazel:cuda.bzl", "cuda_library")

package(default_visibility = ["//visibility:public"])

cuda_library(
    name = "gather",
    visibility = ["//visibility:private"],
    deps = ["//kernels/backends/cuda:fill"],
)

library(
    name = "expand_onto",
    deps = [
        "//kernels/backends/cuda:cuda_status",
        "//kernels/backends/cuda:current_device",
        "//kernels/dispatch:expansion",
    ],
)

library(
    name = "cuda_ipc",
    deps = [
        "//kernels/backends/cuda:cuda_status",
        "//kernels/backends/cuda:current_device",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "resident_buffer",
    deps = [
        ":cuda_ipc",
        ":expand_onto",
        ":gather",
    ],
)
