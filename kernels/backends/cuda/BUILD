load("//bazel:cc.bzl", "library", "test")
load("//bazel:cuda.bzl", "cuda_library", "if_cuda")

cuda_library(
    name = "dropout",
    visibility = ["//client/python/native:__pkg__"],
    deps = [
        "//kernels/backends/cuda/device:current_device",
        "//kernels/backends/cuda/launch:fill",
        "//kernels/backends/cuda/streams:word_source",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "backend",
    hdrs = [],
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//kernels/backends/cuda/device:discovery",
        "//kernels/backends/cuda/launch:on_gpu",
        "//kernels/backends/cuda/streams:element_kernel",
        "//kernels/backends/cuda/streams:jax_kernel",
        "//kernels/backends/cuda/streams:native_kernel",
        "//kernels/backends/cuda/streams:paddle_kernels",
        "//kernels/backends/cuda/streams:row_kernel",
        "//kernels/backends/cuda/streams:torch_kernels",
        "//kernels/backends/cuda/streams:triton_launch",
        "//kernels/streams/triton:stream",
    ],
    alwayslink = True,
)

[
    test(
        name = name,
        deps = [
            "//kernels/backends/cuda/device:compatibility",
            "//kernels/resident:resident_buffer",
            "//kernels/testing",
            "@env//:cuda_runtime",
        ],
    )
    for name in if_cuda(["cuda_test"])
]
