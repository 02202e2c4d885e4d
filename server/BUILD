load("//bazel:cc.bzl", "binary", "library")
load("//bazel:proto.bzl", "proto_messages")

library(name = "every_second")

library(
    name = "running_store",
    deps = [
        ":every_second",
        "//server/generators",
        "//server/generators:repair",
        "//server/generators:sweep",
        "//server/observe:log",
        "//server/observe:metrics",
        "//server/store:disk_watchdog",
        "//server/store:open",
    ],
)

library(
    name = "store_flags",
    # It only declares flags, which are slow to optimise.
    copts = ["-Og"],
    deps = [
        ":flag_group",
        ":running_store",
    ],
)

library(
    name = "flag_group",
    deps = ["//kernels/base:errors"],
)

library(
    name = "sockets",
    deps = ["//kernels/base:errors"],
)

library(
    name = "keepalive",
    visibility = ["//server/observe:__pkg__"],
    deps = ["@env//:grpc"],
)

# Only reflection reads it, so no symbol would keep it in the program.
proto_messages(
    name = "error_info",
    src = "error_info.proto",
    alwayslink = True,
)

library(
    name = "options",
    deps = [
        ":running_store",
        "//server/admission:limits",
        "//server/auth:credentials",
        "//server/held:limits",
        "//server/observe:call_report",
    ],
)

library(
    name = "server",
    deps = [
        ":error_info",
        ":every_second",
        ":keepalive",
        ":options",
        ":sockets",
        "//kernels:builtin",
        "//kernels/backends/plugin:loader",
        "//kernels/base:version",
        "//server/observe:health",
        "//server/rpc:reflection_limit",
        "//server/rpc:service",
        "@env//:grpc_reflection",
    ],
)

binary(
    name = "tensorand-server",
    srcs = ["main.cc"],
    copts = ["-Og"],
    visibility = ["//visibility:public"],
    deps = [
        ":flag_group",
        ":server",
        ":store_flags",
        "//kernels/base:version",
        "//proto:json",
    ],
)
