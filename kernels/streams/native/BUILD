load("//bazel:cc.bzl", "VECTORISE", "library", "test")

library(
    name = "choose_sampler",
    visibility = ["//kernels/backends/cuda:__subpackages__"],
    deps = ["//kernels/dispatch:interfaces"],
)

library(
    name = "cpu_kernel",
    copts = VECTORISE,
    textual_hdrs = ["cpu_kernel.cc"],
    deps = [
        ":choose_sampler",
        "//kernels/backends/cpu:group_kernel",
        "//kernels/backends/cpu:philox_blocks",
    ],
)

library(
    name = "element_tile",
    copts = VECTORISE,
    deps = [
        "//kernels/backends/cpu:philox_blocks",
        "//kernels/backends/cpu:run_starts",
        "//kernels/backends/cpu:vector_loop",
        "//kernels/selection",
    ],
)

library(
    name = "element_attempts",
    deps = [
        ":choose_sampler",
        ":element_tile",
        "//kernels/backends/cpu:list_zeros",
    ],
)

library(
    name = "element_kernel",
    copts = VECTORISE,
    deps = [
        ":element_attempts",
        ":truncated_kernel",
    ],
)

library(
    name = "weights",
    copts = VECTORISE,
    visibility = ["//kernels/backends/cuda:__subpackages__"],
    deps = ["//kernels/tensor"],
)

library(
    name = "operand_kernel",
    deps = [
        ":choose_sampler",
        ":element_tile",
        ":weights",
        "@env//:highway",
    ],
)

library(
    name = "dirichlet_kernel",
    copts = VECTORISE,
    deps = [
        ":element_attempts",
        ":operand_kernel",
        "//kernels/backends/cpu:transpose",
    ],
)

library(
    name = "row_kernel",
    copts = VECTORISE,
    deps = [
        ":dirichlet_kernel",
        ":operand_kernel",
        "//kernels/backends/cpu:highway_sort",
        "//kernels/backends/cpu:vector_loop",
    ],
)

library(
    name = "estimated_truncation",
    deps = ["//kernels/distributions"],
)

library(
    name = "many_masses",
    copts = VECTORISE,
    visibility = ["//kernels/streams/numpy:__pkg__"],
    deps = [
        ":estimated_truncation",
        "//kernels/backends/cpu:vector_loop",
    ],
)

library(
    name = "truncated_kernel",
    copts = VECTORISE,
    deps = [
        ":element_attempts",
        ":estimated_truncation",
        ":many_masses",
        ":operand_kernel",
        "//kernels/base:mutex",
    ],
)

library(
    name = "stream",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":cpu_kernel",
        ":element_kernel",
        ":row_kernel",
        ":truncated_kernel",
        "//kernels/base:entropy",
        "//kernels/dispatch:registry",
        "//kernels/selection",
    ],
)

test(
    name = "native_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":choose_sampler",
        ":estimated_truncation",
        ":many_masses",
        "//kernels/testing",
        "//kernels/testing:vectors",
    ],
)
