load("//bazel:cc.bzl", "binary", "library")
load("//bazel:proto.bzl", "proto_messages")

package(default_visibility = ["//tests:__subpackages__"])

library(
    name = "options",
    deps = [
        "//server/generators:ledger",
        "//server/observe:call_report",
    ],
)

library(
    name = "budget",
    deps = ["//kernels/base:errors"],
)

library(
    name = "chunk_pool",
    deps = ["//kernels/dispatch:interfaces"],
)

proto_messages(
    name = "tokens",
    src = "tokens.proto",
)

library(
    name = "access",
    deps = [
        ":tokens",
        "//kernels/base:files",
        "//proto:json",
        "//server/generators:ledger",
        "@env//:crypto",
    ],
)

library(
    name = "call",
    deps = [
        ":access",
        "//proto:translate",
        "//server/generators",
    ],
)

library(
    name = "paging",
    deps = [
        "//kernels/base:errors",
        "//server/generators:backup",
    ],
)

library(
    name = "workshop",
    deps = [
        ":budget",
        ":chunk_pool",
        ":options",
        "//kernels/dispatch:devices",
        "//proto:tensor_messages",
        "//proto:wire",
    ],
)

library(
    name = "job",
    deps = [
        ":workshop",
        "//proto:examples",
        "//server/generators:reserver",
    ],
)

library(
    name = "shelf",
    deps = [
        ":budget",
        ":options",
        "//kernels/base:entropy",
        "//kernels/resident:resident_buffer",
        "//proto:service_messages",
        "//server/generators",
    ],
)

library(
    name = "held_calls",
    deps = [
        ":draw_calls",
        ":shelf",
    ],
)

library(
    name = "draw_calls",
    deps = [
        ":call",
        ":job",
    ],
)

library(
    name = "state_calls",
    deps = [
        ":call",
        ":paging",
        "//kernels/dispatch:devices",
    ],
)

library(
    name = "namespace_calls",
    deps = [
        ":call",
        ":paging",
        ":shelf",
        "//server/generators:sweep",
    ],
)

library(
    name = "catalog_calls",
    deps = [
        ":call",
        ":job",
        ":paging",
    ],
)

library(
    name = "service",
    deps = [
        ":catalog_calls",
        ":draw_calls",
        ":held_calls",
        ":namespace_calls",
        ":state_calls",
        "//proto:service",
        "//server/observe:log",
        "//server/observe:metrics",
    ],
)

library(
    name = "listening",
    deps = [
        ":options",
        "//kernels/base:files",
        "//proto:address",
        "@env//:grpc",
    ],
)

library(
    name = "server",
    deps = [
        ":listening",
        ":service",
        "//kernels:builtin",
        "//kernels/backends/plugin:loader",
        "//kernels/base:version",
        "//server/observe:health",
        "//server/store:open",
        "@env//:grpc_reflection",
    ],
)

binary(
    name = "tensorand-server",
    srcs = ["main.cc"],
    # It only declares flags, which are slow to optimise.
    copts = ["-Og"],
    visibility = ["//visibility:public"],
    deps = [
        ":server",
        "//kernels/base:version",
        "//proto:json",
    ],
)
