load("//bazel:cc.bzl", "VECTORISE", "library")

package(default_visibility = ["//kernels:__subpackages__"])

library(
    name = "samplers",
    hdrs = [
        "samplers.h",
        "square_root.h",
    ],
    deps = ["//kernels/streams/engines:samplers"],
)

library(
    name = "stream",
    copts = VECTORISE,
    deps = [
        ":samplers",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:vector_loop",
        "//kernels/streams/engines:grid_stream",
        "//kernels/streams/engines:launch_rows",
    ],
)
