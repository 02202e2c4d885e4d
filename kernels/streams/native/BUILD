load("//bazel:cc.bzl", "VECTORISE", "library", "test")

library(
    name = "choose_sampler",
    visibility = ["//kernels/backends/cuda:__pkg__"],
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
    name = "stream",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":cpu_kernel",
        "//kernels/base:entropy",
        "//kernels/dispatch:registry",
    ],
)

test(
    name = "native_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":choose_sampler",
        "//kernels/testing",
        "//kernels/testing:vectors",
    ],
)
