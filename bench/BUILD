load("//bazel:cc.bzl", "binary")

binary(
    name = "kernel_bench",
    srcs = ["kernel_bench.cc"],
    # Nothing here is timed, and the command-line library is slow to optimise.
    copts = ["-Og"],
    deps = [
        "//kernels:builtin",
        "//kernels/dispatch:devices",
        "//kernels/dispatch:expansion",
        "@env//:benchmark",
        "@env//:cuda_runtime",
        "@env//:highway",
    ],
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
