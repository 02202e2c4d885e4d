load("//bazel:cc.bzl", "library", "test")

package(default_visibility = [
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

library(
    name = "storage",
    deps = ["//kernels/base:errors"],
)

library(
    name = "store",
    deps = [
        ":storage",
        "@env//:crc32c",
    ],
)

library(
    name = "memory_storage",
    deps = [":storage"],
)

library(
    name = "sqlite_storage",
    deps = [
        ":storage",
        "@env//:sqlite",
    ],
)

library(
    name = "postgresql_url",
    deps = [
        "//kernels/base:errors",
        "@env//:postgresql",
    ],
)

library(
    name = "postgresql_connection",
    deps = [
        "//kernels/base:errors",
        "@env//:postgresql",
    ],
)

library(
    name = "postgresql_storage",
    deps = [
        ":postgresql_connection",
        ":postgresql_url",
        ":storage",
    ],
)

library(
    name = "open",
    deps = [
        ":memory_storage",
        ":postgresql_storage",
        ":postgresql_url",
        ":sqlite_storage",
        ":store",
    ],
)

# Free of protobuf, so that it runs under ThreadSanitizer.
test(
    name = "store_test",
    deps = [
        ":open",
        "//kernels/testing:matchers",
    ],
)
