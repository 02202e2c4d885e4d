load("//bazel:cc.bzl", "library", "test")

library(
    name = "interfaces",
    srcs = [
        "device_name.cc",
        "stream.cc",
    ],
    hdrs = [
        "device.h",
        "device_memory.h",
        "device_name.h",
        "kernel.h",
        "stream.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/selection",
        "@env//:crypto",
    ],
)

library(
    name = "registry",
    visibility = ["//bazel:product"],
    deps = [":interfaces"],
)

library(
    name = "backend",
    visibility = ["//kernels:__subpackages__"],
    deps = [":registry"],
)

library(
    name = "row_reader",
    deps = [":interfaces"],
)

library(
    name = "expansion",
    visibility = ["//bazel:product"],
    deps = [
        ":registry",
        ":row_reader",
    ],
)

library(
    name = "fork",
    visibility = ["//bazel:product"],
    deps = [":registry"],
)

library(
    name = "devices",
    visibility = ["//bazel:product"],
    deps = [
        ":backend",
        "//kernels/backends/cpu:cpu_device",
        "//kernels/backends/cpu:usable_cores",
    ],
)

test(
    name = "dispatch_test",
    srcs = glob(["*_test.cc"]),
    deps = ["//kernels/testing"],
)
