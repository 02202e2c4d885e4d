load("//bazel:cc.bzl", "library", "test")

library(
    name = "math",
    hdrs = glob(["*.h"]),
    visibility = ["//kernels:__subpackages__"],
)

test(
    name = "math_test",
    srcs = glob(["*_test.cc"]),
    deps = [":math"],
)
