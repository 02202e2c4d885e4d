load("//bazel:cc.bzl", "library")

library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "geometry.cc",
        "recipe.cc",
        "tensor_spec.cc",
    ],
    hdrs = [
        "dtype.h",
        "geometry.h",
        "recipe.h",
        "tensor_spec.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/base:errors",
        "//kernels/selection:runs",
    ],
)
