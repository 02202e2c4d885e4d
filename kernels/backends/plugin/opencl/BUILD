load("//bazel:cc.bzl", "binary")

binary(
    name = "libtensorand_opencl.so",
    srcs = [
        "opencl_plugin.cc",
        "program.h",
    ],
    copts = ["-fvisibility=hidden"],
    linkshared = True,
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/backends/plugin:tensorand_plugin",
        "@env//:opencl",
    ],
)
