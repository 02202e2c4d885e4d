load("//bazel:cc.bzl", "library", "test")

library(
    name = "limits",
    visibility = ["//server:__subpackages__"],
    deps = ["//kernels/dispatch:interfaces"],
)

library(
    name = "budget",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":party",
        "//kernels/base:errors",
        "//kernels/base:mutex",
    ],
)

library(name = "party")

library(
    name = "core_queue",
    visibility = ["//server:__subpackages__"],
    deps = [
        ":party",
        "//kernels/base:errors",
        "//kernels/base:mutex",
        "//kernels/base:stop_token",
    ],
)

library(
    name = "read_gate",
    deps = [
        "//kernels/base:errors",
        "//kernels/base:mutex",
        "//kernels/base:stop_token",
    ],
)

test(
    name = "sharing_test",
    deps = [
        ":budget",
        ":core_queue",
        ":read_gate",
        "//kernels/testing:matchers",
    ],
)

library(
    name = "relay",
    deps = [
        "//kernels/base:errors",
        "//kernels/base:mutex",
    ],
)

test(
    name = "relay_test",
    deps = [
        ":relay",
        "//kernels/testing:matchers",
    ],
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
        ":core_queue",
        ":limits",
        ":read_gate",
        ":relay",
        "//kernels/dispatch:devices",
        "//proto:tensor_messages",
        "//proto:wire",
        "//server/generators:state_rules",
    ],
)

library(
    name = "taking_turns",
    visibility = ["//server/rpc:__pkg__"],
    deps = [
        "//kernels/base:errors",
        "//server/generators:caller",
    ],
)

library(
    name = "draw_admission",
    visibility = ["//server/rpc:__pkg__"],
    deps = [
        ":draw_resources",
        ":taking_turns",
        "//proto:examples",
        "//server/generators:caller",
        "//server/generators:draw_plan",
    ],
)
