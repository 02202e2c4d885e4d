load("//bazel:cc.bzl", "library", "test")
load("//bazel:proto.bzl", "proto_messages", "proto_service")

exports_files(["tensorand/v1/tensor.proto"])

proto_messages(
    name = "tensor_messages",
    src = "tensorand/v1/tensor.proto",
    visibility = ["//server:__subpackages__"],
)

proto_messages(
    name = "service_messages",
    src = "tensorand/v1/service.proto",
    imports = ["tensorand/v1/tensor.proto"],
    visibility = ["//bazel:product"],
    deps = [":tensor_messages"],
)

proto_service(
    name = "service",
    src = "tensorand/v1/service.proto",
    imports = ["tensorand/v1/tensor.proto"],
    visibility = ["//bazel:product"],
    deps = [":service_messages"],
)

library(
    name = "translate",
    srcs = [
        "translate.cc",
        "translate_distribution.cc",
        "translate_operands.cc",
        "translate_selection.cc",
    ],
    hdrs = [
        "translate.h",
        "translate_distribution.h",
        "translate_operands.h",
    ],
    visibility = ["//bazel:product"],
    deps = [
        ":tensor_messages",
        "//kernels/dispatch:registry",
        "//kernels/saved:checksum",
    ],
)

test(
    name = "translate_test",
    deps = [
        ":translate",
        "//kernels/testing:matchers",
    ],
)

library(
    name = "requests",
    visibility = ["//bazel:product"],
    deps = [
        ":service_messages",
        ":translate",
        "//kernels/dispatch:expansion",
        "//kernels/dispatch:fork",
        "//kernels/selection:selected_bytes",
    ],
)

library(
    name = "examples",
    visibility = ["//bazel:product"],
    deps = [
        ":service_messages",
        ":translate",
    ],
)

library(
    name = "json",
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/base:errors",
        "@env//:protobuf",
    ],
)

library(
    name = "wire",
    visibility = ["//bazel:product"],
    deps = [
        "//kernels/base:crc32c",
        "//kernels/base:errors",
        "@env//:absl",
        "@env//:grpc",
    ],
)

library(
    name = "address",
    visibility = ["//bazel:product"],
    deps = ["@env//:absl"],
)
