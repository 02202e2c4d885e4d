load("//bazel:cc.bzl", "library")

library(
    name = "tensorand_plugin",
    visibility = ["//visibility:public"],
)

library(
    name = "plugin_device",
    deps = [
        ":tensorand_plugin",
        "//kernels/dispatch:registry",
        "//kernels/frameworks:streams",
        "//kernels/streams/native:parameters",
    ],
)

library(
    name = "known_answers",
    deps = [":plugin_device"],
)

library(
    name = "loader",
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
    deps = [
        ":known_answers",
        "//kernels/dispatch:devices",
    ],
)
