load("//bazel:cc.bzl", "library", "test")
load("//bazel:cuda.bzl", "cuda_library", "if_cuda")

library(
    name = "fill",
    hdrs = ["fill.cuh"],
    deps = [
        "//kernels/math",
        "//kernels/selection:runs",
    ],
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
    name = "launching_kernel",
    deps = [
        ":cuda_status",
        "//kernels/dispatch:interfaces",
    ],
)

cuda_library(
    name = "diagonal",
    deps = [":fill"],
)

cuda_library(
    name = "gather",
    deps = [":fill"],
)

cuda_library(
    name = "grid_launch",
    deps = [
        ":fill",
        "//kernels/streams/engines:samplers",
    ],
)

cuda_library(
    name = "packed_launch",
    deps = [
        ":fill",
        "//kernels/streams/torch:packed",
    ],
)

cuda_library(
    name = "thrust_launch",
    deps = [
        ":fill",
        "//kernels/streams/paddle:thrust_samplers",
    ],
)

library(
    name = "word_source",
    hdrs = ["word_source.cuh"],
    deps = ["//kernels/distributions"],
)

cuda_library(
    name = "dropout",
    visibility = ["//client/python/native:__pkg__"],
    deps = [
        ":current_device",
        ":fill",
        ":word_source",
        "//kernels/dispatch:interfaces",
    ],
)

cuda_library(
    name = "native_kernel",
    deps = [
        ":fill",
        ":launching_kernel",
        ":word_source",
        "//kernels/streams/native:choose_sampler",
        "//kernels/streams/paddle:streams",
    ],
)

library(
    name = "queue_memory",
    deps = [
        ":cuda_status",
        "//kernels/base:mutex",
    ],
)

library(
    name = "prepared_kernel",
    deps = [
        ":current_device",
        ":queue_memory",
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
    deps = [":queue_memory"],
)

cuda_library(
    name = "element_kernel",
    deps = [
        ":elements",
        ":launching_kernel",
        ":prepared_kernel",
        "//kernels/streams/native:choose_sampler",
    ],
)

cuda_library(
    name = "row_kernel",
    deps = [
        ":elements",
        ":prepared_kernel",
        ":sort",
        "//kernels/streams/native:choose_sampler",
        "//kernels/streams/native:weights",
    ],
)

cuda_library(
    name = "jax_kernel",
    deps = [
        ":elements",
        ":launching_kernel",
        ":prepared_kernel",
        ":sort",
        "//kernels/streams/jax:draws",
    ],
)

library(
    name = "cuda_memory",
    deps = [
        ":current_device",
        ":gather",
        ":launching_kernel",
        ":queue_memory",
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

library(
    name = "backend",
    hdrs = [],
    visibility = ["//kernels:__pkg__"],
    deps = [
        ":discovery",
        ":element_kernel",
        ":grid_launch",
        ":jax_kernel",
        ":native_kernel",
        ":packed_launch",
        ":row_kernel",
        ":thrust_launch",
        "//kernels/streams/torch:streams",
    ],
    alwayslink = True,
)

[
    test(
        name = name,
        deps = [
            ":compatibility",
            "//kernels/resident:resident_buffer",
            "//kernels/testing",
            "@env//:cuda_runtime",
        ],
    )
    for name in if_cuda(["cuda_test"])
]
