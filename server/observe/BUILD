load("//bazel:cc.bzl", "library")
load("//bazel:proto.bzl", "proto_messages", "proto_service")

library(
    name = "call_report",
    visibility = ["//server:__subpackages__"],
    deps = ["//kernels/tensor"],
)

proto_messages(
    name = "log_line",
    src = "log_line.proto",
    imports = ["//proto:tensorand/v1/tensor.proto"],
    deps = ["//proto:tensor_messages"],
)

library(
    name = "log",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":call_report",
        ":log_line",
        "//kernels/base:mutex",
        "//proto:json",
        "//proto:translate",
    ],
)

library(
    name = "metrics",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":call_report",
        "//kernels/base:errors",
        "//kernels/base:version",
        "//server/store",
        "@env//:prometheus",
    ],
)

proto_messages(
    name = "grpc_health_messages",
    src = "grpc_health.proto",
)

proto_service(
    name = "grpc_health",
    src = "grpc_health.proto",
    deps = [":grpc_health_messages"],
)

library(
    name = "health",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":grpc_health",
        "//kernels/base:errors",
        "//server:keepalive",
        "@env//:grpc",
    ],
)
