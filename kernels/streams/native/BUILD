load("//bazel:cc.bzl", "VECTORISE", "library", "test")
load("//bazel:cuda.bzl", "cuda_library")

library(
    name = "samplers",
    visibility = ["//kernels:__subpackages__"],
    deps = ["//kernels/math"],
)

library(
    name = "parameters",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":samplers",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "cpu_kernel",
    copts = VECTORISE,
    textual_hdrs = ["cpu_kernel.cc"],
    deps = [
        ":samplers",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:philox_blocks",
    ],
)

cuda_library(
    name = "cuda_launch",
    deps = [
        ":samplers",
        "//kernels/backends/cuda:fill",
    ],
)

library(
    name = "stream",
    visibility = ["//kernels:__pkg__"],
    deps = [
        ":cpu_kernel",
        ":cuda_launch",
        ":parameters",
        "//kernels/backends/cuda:cuda_status",
        "//kernels/base:entropy",
        "//kernels/dispatch:registry",
    ],
)

test(
    name = "native_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":parameters",
        "//kernels/testing",
        "//kernels/testing:vectors",
        "@env//:cuda_runtime",
    ],
)
