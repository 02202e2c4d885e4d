load("//bazel:cc.bzl", "library", "test")

library(
    name = "limits",
    visibility = ["//server:__pkg__"],
    deps = ["@env//:absl"],
)

library(
    name = "held_tensor_table",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":limits",
        "//kernels/base:entropy",
        "//kernels/base:mutex",
        "//kernels/resident:resident_buffer",
        "//proto:service_messages",
        "//server/admission:budget",
        "//server/generators:caller",
    ],
)

test(
    name = "held_tensor_table_test",
    deps = [
        ":held_tensor_table",
        "//kernels/dispatch:devices",
        "//kernels/testing:matchers",
    ],
)
