load("//bazel:cc.bzl", "binary")
load("//bazel:cuda.bzl", "if_cuda")

binary(
    name = "kernel_bench",
    srcs = [
        "gpu_timer.h",
        "kernel_bench.cc",
    ] + if_cuda(
        ["gpu_timer.cc"],
        ["no_gpu_timer.cc"],
    ),
    # Nothing here is timed, and the command-line library is slow to optimise.
    copts = ["-Og"],
    deps = [
        "//kernels:builtin",
        "//kernels/dispatch:devices",
        "//kernels/dispatch:expansion",
        "@env//:benchmark",
        "@env//:highway",
    ] + if_cuda(["@env//:cuda_runtime"]),
)

binary(
    name = "service_bench",
    srcs = ["service_bench.cc"],
    copts = ["-O1"],
    deps = [
        "//client/cpp",
        "//proto:service",
    ],
)
