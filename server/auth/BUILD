load("//bazel:cc.bzl", "library")
load("//bazel:proto.bzl", "proto_messages")

proto_messages(
    name = "tokens",
    src = "tokens.proto",
)

library(
    name = "access_policy",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":tokens",
        "//kernels/base:files",
        "//proto:json",
        "//server/generators:state_rules",
        "@env//:crypto",
    ],
)

library(
    name = "credentials",
    visibility = ["//server:__pkg__"],
    deps = [
        "//kernels/base:files",
        "//proto:address",
        "@env//:grpc",
    ],
)
