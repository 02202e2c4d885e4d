load("//bazel:cc.bzl", "binary")
load("//bazel:cuda.bzl", "if_cuda")

binary(
    name = "libtensorand_python.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = if_cuda(
            ["no_gpu_dropout.cc"],
            ["gpu_dropout.cc"],
        ),
    ),
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-ldl",
        "-Wl,--version-script=$(location exports.lds)",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        "//client/local",
        "//kernels/base:crc32c",
        "//kernels/resident:cuda_ipc",
        "//kernels/streams/torch:generator",
        "//proto:examples",
        "@env//:nanobind",
    ] + if_cuda(["//kernels/backends/cuda:dropout"]),
)
