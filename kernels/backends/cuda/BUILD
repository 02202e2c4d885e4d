load("//bazel:cc.bzl", "library")
load("//bazel:cuda.bzl", "cuda_library")

package(default_visibility = ["//kernels:__subpackages__"])

library(
    name = "fill",
    hdrs = ["fill.cuh"],
    deps = [
        "//kernels/math",
        "//kernels/selection:runs",
    ],
)

cuda_library(
    name = "diagonal",
    deps = [":fill"],
)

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

library(
    name = "cuda_device",
    deps = [
        ":cuda_status",
        ":current_device",
        ":diagonal",
        "//kernels/dispatch:interfaces",
    ],
)
