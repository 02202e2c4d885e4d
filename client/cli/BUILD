load("//bazel:cc.bzl", "binary", "library")

# These only declare and read flags, which are slow to optimise.
_WITH_CLI11 = [
    "guidance.cc",
    "main.cc",
]

library(
    name = "commands",
    srcs = glob(
        ["*.cc"],
        exclude = _WITH_CLI11,
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//client/cpp",
        "//kernels/base:crc32c",
        "//kernels/base:entropy",
        "//kernels/base:files",
        "//kernels/tensor:arithmetic_name",
        "//proto:json",
        "//proto:service_messages",
        "//proto:translate",
    ],
)

binary(
    name = "tensorand",
    srcs = _WITH_CLI11,
    copts = ["-Og"],
    visibility = ["//visibility:public"],
    deps = [
        ":commands",
        "//kernels/base:version",
    ],
)
