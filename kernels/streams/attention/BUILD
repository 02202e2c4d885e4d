load("//bazel:cc.bzl", "VECTORISE", "library")

package(default_visibility = ["//kernels:__subpackages__"])

library(
    name = "masks",
    deps = ["//kernels/streams/engines:samplers"],
)

library(
    name = "draws",
    deps = [
        ":masks",
        "//kernels/streams/engines:launch_rows",
    ],
)

library(
    name = "cpu_kernel",
    copts = VECTORISE,
    deps = [
        ":masks",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:vector_loop",
    ],
)
