load("//bazel:cc.bzl", "library")

library(
    name = "limits",
    visibility = ["//server:__subpackages__"],
    deps = ["//kernels/dispatch:interfaces"],
)

library(
    name = "budget",
    visibility = ["//server:__subpackages__"],
    deps = ["//kernels/base:errors"],
)

library(
    name = "chunk_pool",
    deps = [
        "//kernels/base:mutex",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "draw_resources",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":budget",
        ":chunk_pool",
        ":limits",
        "//kernels/dispatch:devices",
        "//proto:tensor_messages",
        "//proto:wire",
        "//server/generators:ledger",
    ],
)

library(
    name = "draw_admission",
    visibility = ["//server/rpc:__pkg__"],
    deps = [
        ":draw_resources",
        "//proto:examples",
        "//server/generators:reserver",
    ],
)
