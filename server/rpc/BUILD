load("//bazel:cc.bzl", "library", "test")

library(
    name = "call_context",
    deps = [
        "//proto:translate",
        "//server/auth:access_policy",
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
    name = "state_calls",
    deps = [
        ":call_context",
        ":paging",
        "//kernels/dispatch:devices",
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
        ":held_calls",
        ":namespace_calls",
        ":state_calls",
        "//proto:service",
        "//server/observe:log",
        "//server/observe:metrics",
    ],
)

test(
    name = "error_details_test",
    deps = ["//proto:wire"],
)
