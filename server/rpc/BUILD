load("//bazel:cc.bzl", "library", "test")

library(
    name = "call_context",
    deps = [
        "//proto:translate",
        "//proto:wire",
        "//server/auth:access_policy",
        "//server/generators:reserver",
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
    name = "state_calls",
    deps = [
        ":call_context",
        ":paging",
        "//kernels/dispatch:devices",
        "//proto:requests",
    ],
)

library(
    name = "namespace_calls",
    deps = [
        ":call_context",
        ":paging",
        "//server/generators:sweep",
        "//server/held:held_tensor_table",
    ],
)

library(
    name = "draw_calls",
    visibility = ["//tests/fuzz:__pkg__"],
    deps = [
        ":call_context",
        "//server/admission:draw_admission",
    ],
)

library(
    name = "held_calls",
    deps = [
        ":draw_calls",
        "//server/held:held_tensor_table",
    ],
)

library(
    name = "catalog_calls",
    deps = [
        ":call_context",
        ":paging",
        "//server/admission:draw_admission",
    ],
)

library(
    name = "service",
    visibility = ["//server:__pkg__"],
    deps = [
        ":catalog_calls",
        ":draw_calls",
        ":exchange",
        ":held_calls",
        ":namespace_calls",
        ":state_calls",
    ],
)

library(
    name = "request_cost",
    deps = [
        "//kernels/base:errors",
        "@env//:grpc",
        "@env//:protobuf",
    ],
)

library(
    name = "connection",
    deps = ["@env//:grpc"],
)

library(
    name = "exchange",
    deps = [
        ":call_context",
        ":connection",
        ":request_cost",
        "//server/admission:draw_resources",
        "//server/observe:log",
        "//server/observe:metrics",
    ],
)

library(
    name = "reflection_limit",
    visibility = ["//server:__pkg__"],
    deps = [
        ":connection",
        "//server/admission:budget",
    ],
)

test(
    name = "error_details_test",
    deps = ["//proto:wire"],
)
