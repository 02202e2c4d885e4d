load("//bazel:cc.bzl", "library")

library(
    name = "tensorand_plugin",
    visibility = ["//bazel:product"],
)

library(
    name = "plugin_device",
    deps = [
        ":tensorand_plugin",
        "//kernels/base:mutex",
        "//kernels/dispatch:registry",
        "//kernels/streams/paddle:streams",
    ],
)

library(
    name = "known_answers",
    deps = [":plugin_device"],
)

library(
    name = "loader",
    linkopts = ["-ldl"],
    visibility = ["//bazel:product"],
    deps = [
        ":known_answers",
        "//kernels/dispatch:devices",
    ],
)
