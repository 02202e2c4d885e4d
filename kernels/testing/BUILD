load("//bazel:cc.bzl", "binary", "library")
load("//bazel:cuda.bzl", "cuda_library", "if_cuda")

package(default_testonly = True)

library(
    name = "matchers",
    visibility = ["//bazel:product"],
    deps = [
        "@env//:absl",
        "@env//:gtest",
    ],
)

library(
    name = "draws",
    deps = [
        "//kernels:builtin",
        "//kernels/dispatch:devices",
        "//kernels/dispatch:expansion",
        "//kernels/dispatch:fork",
        "@env//:crypto",
    ],
)

library(
    name = "testing",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":draws",
        ":matchers",
    ],
)

library(
    name = "toy_table",
    visibility = ["//kernels/streams:__pkg__"],
    deps = ["//kernels/streams/engines:launch_rows"],
)

[
    cuda_library(
        name = name,
        defines = ["TENSORAND_TOY_GPU_TABLE"],
        visibility = ["//kernels/streams:__pkg__"],
        deps = [
            ":toy_table",
            "//kernels/backends/cuda/launch:on_gpu",
            "//kernels/backends/cuda/streams:thread_kernel",
        ],
    )
    for name in if_cuda(["toy_gpu_table"])
]

library(
    name = "vectors",
    copts = ["-O1"],
    data = ["//tests/vectors"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/dispatch:interfaces",
        "@env//:protobuf",
    ],
)

library(
    name = "replay",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":draws",
        ":vectors",
    ],
)

binary(
    name = "replay_vectors",
    srcs = ["replay_main.cc"],
    deps = [":replay"],
)
