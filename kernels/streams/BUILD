load("//bazel:cc.bzl", "test")

test(
    name = "streams_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//kernels/backends/cpu:tile_writer",
        "//kernels/streams/engines:twister",
        "//kernels/streams/paddle:streams",
        "//kernels/testing",
        "//kernels/testing:replay",
    ],
)
