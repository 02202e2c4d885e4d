load("//bazel:cc.bzl", "library")

library(
    name = "distributions",
    srcs = ["distribution.cc"],
    hdrs = glob(["**/*.h"]),
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/base:errors",
        "//kernels/math",
        "//kernels/tensor:dtype",
    ],
)
