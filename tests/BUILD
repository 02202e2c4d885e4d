load("//bazel:cc.bzl", "test")

test(
    name = "sdk_test",
    data = ["//server:tensorand-server"],
    deps = [
        "//client/cpp",
        "//kernels/testing:matchers",
        "@env//:cuda_runtime",
    ],
)
