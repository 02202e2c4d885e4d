load("//bazel:cc.bzl", "VECTORISE", "library")

library(
    name = "arithmetic_name",
    visibility = ["//bazel:product"],
    deps = [":tensor"],
)

library(
    name = "dtype",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/base:choices",
        "//kernels/base:errors",
        "//kernels/math",
    ],
)

library(
    name = "operand_sums",
    copts = VECTORISE,
    textual_hdrs = ["operand_sums.cc"],
    visibility = ["//kernels:__subpackages__"],
    deps = ["//kernels/backends/cpu:highway"],
)

library(
    name = "tensor",
    srcs = [
        "geometry.cc",
        "operand.cc",
        "recipe.cc",
        "shape.cc",
        "tensor_spec.cc",
    ],
    hdrs = [
        "geometry.h",
        "operand.h",
        "recipe.h",
        "shape.h",
        "tensor_spec.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        ":dtype",
        ":operand_sums",
        "//kernels/distributions",
        "//kernels/selection:runs",
    ],
)
