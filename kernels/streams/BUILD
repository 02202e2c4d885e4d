load("//bazel:cc.bzl", "test")
load("//bazel:cuda.bzl", "if_cuda")

test(
    name = "streams_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//kernels/backends/cpu:tile_writer",
        "//kernels/streams/engines:glibc_math",
        "//kernels/streams/engines:grid_stream",
        "//kernels/streams/engines:sequential_rows",
        "//kernels/streams/engines:threads_cpu",
        "//kernels/streams/engines:twister",
        "//kernels/testing",
        "//kernels/testing:replay",
        "//kernels/testing:toy_table",
    ] + if_cuda(["//kernels/testing:toy_gpu_table"]),
)
