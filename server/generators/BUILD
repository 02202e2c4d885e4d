load("//bazel:cc.bzl", "library", "test")
load("//bazel:proto.bzl", "proto_messages")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

proto_messages(
    name = "records",
    src = "records.proto",
)

library(
    name = "keys",
    deps = ["@env//:absl"],
)

library(name = "state_rules")

library(
    name = "caller",
    deps = ["//server/admission:core_queue"],
)

library(
    name = "metered_transaction",
    deps = [
        ":keys",
        ":records",
        ":state_rules",
        "//kernels/dispatch:registry",
        "//server/store",
    ],
)

library(
    name = "namespace_transaction",
    deps = [
        ":metered_transaction",
        "//kernels/base:entropy",
        "//kernels/dispatch:fork",
    ],
)

library(
    name = "request_log",
    deps = [
        ":caller",
        ":metered_transaction",
        "@env//:crypto",
    ],
)

library(
    name = "generators",
    deps = [
        ":namespace_transaction",
        ":request_log",
    ],
)

library(
    name = "state_locks",
    deps = [
        "//kernels/base:mutex",
        "//kernels/base:stop_token",
    ],
)

library(
    name = "draw_plan",
    deps = [
        ":namespace_transaction",
        "//proto:requests",
    ],
)

library(
    name = "reserver",
    deps = [
        ":draw_plan",
        ":generators",
        ":state_locks",
    ],
)

library(
    name = "sweep",
    deps = [":generators"],
)

library(
    name = "skip_ahead",
    deps = [
        ":records",
        "//kernels/base:entropy",
        "//kernels/dispatch:registry",
    ],
)

library(
    name = "repair",
    deps = [
        ":generators",
        ":skip_ahead",
    ],
)

library(
    name = "backup",
    deps = [
        ":generators",
        ":skip_ahead",
        "//proto:service_messages",
        "//proto:translate",
    ],
)

test(
    name = "generators_test",
    deps = [
        ":repair",
        ":reserver",
        ":sweep",
        "//kernels/testing:matchers",
        "//server/store:memory_storage",
    ],
)
