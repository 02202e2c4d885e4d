load("//bazel:cc.bzl", "library", "test")

library(
    name = "server_process",
    testonly = True,
    data = ["//server:tensorand-server"],
    deps = [
        "//client/cpp",
        "//kernels/testing:matchers",
    ],
)

test(
    name = "sdk_test",
    deps = [":server_process"],
)

test(
    name = "sdk_gpu_test",
    deps = [
        ":server_process",
        "@env//:cuda_runtime",
    ],
)
