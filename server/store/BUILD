load("//bazel:cc.bzl", "library", "test")

package(default_visibility = ["//visibility:private"])

SERVER = ["//server:__subpackages__"]

library(
    name = "storage",
    deps = ["//kernels/base:errors"],
)

library(
    name = "seal",
    deps = [
        ":storage",
        "//kernels/base:crc32c",
    ],
)

library(
    name = "transaction",
    deps = [":seal"],
)

library(
    name = "store_clock",
    deps = [
        ":transaction",
        "//kernels/base:mutex",
    ],
)

library(
    name = "store",
    visibility = SERVER,
    deps = [":store_clock"],
)

library(
    name = "memory_storage",
    visibility = SERVER,
    deps = [":storage"],
)

library(
    name = "disk_watchdog",
    visibility = SERVER,
    deps = [
        ":storage",
        "//kernels/base:mutex",
    ],
)

library(
    name = "sqlite_database",
    deps = [
        ":storage",
        "@env//:sqlite",
    ],
)

library(
    name = "sqlite_files",
    deps = [":seal"],
)

library(
    name = "sqlite_storage",
    deps = [
        ":sqlite_database",
        ":sqlite_files",
        "//kernels/base:entropy",
    ],
)

library(
    name = "sqlite_pages",
    deps = ["//kernels/base:errors"],
)

library(
    name = "sqlite_rows",
    deps = [":sqlite_pages"],
)

library(
    name = "sqlite_salvage",
    deps = [
        ":sqlite_rows",
        ":sqlite_storage",
        ":store",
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
    deps = [":postgresql_url"],
)

library(
    name = "postgresql_tables",
    deps = [
        ":postgresql_connection",
        ":seal",
    ],
)

library(
    name = "postgresql_dialer",
    deps = [":postgresql_tables"],
)

library(
    name = "postgresql_receipts",
    deps = [
        ":postgresql_tables",
        "//kernels/base:entropy",
        "//kernels/base:mutex",
    ],
)

library(
    name = "postgresql_storage",
    deps = [
        ":postgresql_dialer",
        ":postgresql_receipts",
        ":store",
    ],
)

library(
    name = "open",
    visibility = SERVER,
    deps = [
        ":disk_watchdog",
        ":memory_storage",
        ":postgresql_storage",
        ":sqlite_salvage",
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
