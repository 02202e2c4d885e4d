load("//bazel:cc.bzl", "binary")

binary(
    name = "libtensorand_python.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    deps = [
        "exports.lds",
        "//client/local",
        "//kernels:builtin",
        "//kernels/base:float_environment",
        "//kernels/resident:cuda_ipc",
        "//proto:examples",
        "//proto:translate",
    ],
)
