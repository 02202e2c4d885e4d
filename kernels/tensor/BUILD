load("//bazel:cc.bzl", "library")

library(
    name = "dtype",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/base:errors",
        "//kernels/math",
    ],
)

library(
    name = "tensor",
    srcs = [
        "geometry.cc",
        "recipe.cc",
        "shape.cc",
        "tensor_spec.cc",
    ],
    hdrs = [
        "geometry.h",
        "recipe.h",
        "shape.h",
        "tensor_spec.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        ":dtype",
        "//kernels/distributions",
        "//kernels/selection:runs",
    ],
)
