load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "samplers",
    visibility = ["//kernels/backends/cuda:__subpackages__"],
    deps = ["//kernels/streams/engines:samplers"],
)

library(
    name = "draws",
    visibility = ["//kernels/backends/cuda:__subpackages__"],
    deps = [
        ":samplers",
        "//kernels/streams/engines:launch_rows",
        "//kernels/streams/engines:rules",
    ],
)

library(
    name = "cpu_kernel",
    copts = VECTORISE,
    deps = [
        ":draws",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:highway_sort",
        "//kernels/backends/cpu:vector_loop",
        "//kernels/streams/engines:table_sequence",
    ],
)

library(
    name = "stream",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":cpu_kernel",
        "//kernels/base:entropy",
    ],
)
