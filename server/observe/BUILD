load("//bazel:cc.bzl", "library")
load("//bazel:proto.bzl", "proto_messages")

package(default_visibility = ["//server:__subpackages__"])

library(
    name = "call_report",
    deps = ["@env//:absl"],
)

proto_messages(
    name = "log_line",
    src = "log_line.proto",
)

library(
    name = "log",
    deps = [
        ":call_report",
        ":log_line",
        "//proto:json",
    ],
)

library(
    name = "metrics",
    deps = [
        ":call_report",
        "//kernels/base:errors",
        "//kernels/base:version",
        "//server/store",
        "@env//:prometheus",
    ],
)

library(
    name = "health",
    deps = [
        "//kernels/base:errors",
        "@env//:grpc",
    ],
)
