load("//bazel:cc.bzl", "binary", "library")

library(
    name = "commands",
    srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//client/cpp",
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
    srcs = ["main.cc"],
    # It only declares flags, which are slow to optimise.
    copts = ["-Og"],
    visibility = ["//visibility:public"],
    deps = [
        ":commands",
        "//kernels/base:version",
    ],
)
