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

library(
    name = "ledger",
    deps = [
        ":keys",
        ":records",
        "//kernels/dispatch:registry",
        "//server/store",
    ],
)

library(
    name = "space",
    deps = [
        ":ledger",
        "//kernels/base:entropy",
        "//kernels/dispatch:fork",
    ],
)

library(
    name = "generators",
    deps = [
        ":space",
        "@env//:crypto",
    ],
)

library(
    name = "claims",
    deps = ["//kernels/dispatch:interfaces"],
)

library(
    name = "reserver",
    deps = [
        ":claims",
        ":generators",
        "//proto:requests",
    ],
)

library(
    name = "sweep",
    deps = [":generators"],
)

library(
    name = "backup",
    deps = [
        ":generators",
        "//proto:service_messages",
        "//proto:translate",
    ],
)

test(
    name = "generators_test",
    deps = [
        ":reserver",
        ":sweep",
        "//kernels/testing:matchers",
        "//server/store:memory_storage",
    ],
)
