load("//bazel:cc.bzl", "library", "test")

library(
    name = "interfaces",
    srcs = [
        "device_name.cc",
        "stream.cc",
    ],
    hdrs = [
        "device.h",
        "device_name.h",
        "kernel.h",
        "stream.h",
    ],
    visibility = ["//bazel:product"],
    deps = ["//kernels/selection"],
)

library(
    name = "registry",
    visibility = ["//bazel:product"],
    deps = [":interfaces"],
)

library(
    name = "expansion",
    visibility = ["//bazel:product"],
    deps = [":registry"],
)

library(
    name = "fork",
    visibility = ["//bazel:product"],
    deps = [
        ":registry",
        "@env//:crypto",
    ],
)

library(
    name = "devices",
    visibility = ["//bazel:product"],
    deps = [
        ":interfaces",
        "//kernels/backends/cpu:cpu_device",
        "//kernels/backends/cuda:cuda_device",
    ],
)

test(
    name = "dispatch_test",
    srcs = glob(["*_test.cc"]),
    deps = ["//kernels/testing"],
)
