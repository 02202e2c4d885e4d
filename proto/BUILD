load("//bazel:cc.bzl", "library")
load("//bazel:proto.bzl", "proto_messages", "proto_service")

package(default_visibility = [
    "//bench:__subpackages__",
    "//client:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(["tensorand/v1/tensor.proto"])

proto_messages(
    name = "tensor_messages",
    src = "tensorand/v1/tensor.proto",
)

proto_messages(
    name = "service_messages",
    src = "tensorand/v1/service.proto",
    imports = ["tensorand/v1/tensor.proto"],
    deps = [":tensor_messages"],
)

proto_service(
    name = "service",
    src = "tensorand/v1/service.proto",
    imports = ["tensorand/v1/tensor.proto"],
    deps = [":service_messages"],
)

library(
    name = "translate",
    srcs = [
        "translate.cc",
        "translate_selection.cc",
    ],
    deps = [
        ":tensor_messages",
        "//kernels/dispatch:registry",
        "@env//:crc32c",
    ],
)

library(
    name = "requests",
    deps = [
        ":service_messages",
        ":translate",
        "//kernels/dispatch:expansion",
        "//kernels/dispatch:fork",
    ],
)

library(
    name = "examples",
    deps = [
        ":service_messages",
        ":translate",
    ],
)

library(
    name = "json",
    deps = [
        "//kernels/base:errors",
        "@env//:protobuf",
    ],
)

library(
    name = "wire",
    deps = [
        "@env//:absl",
        "@env//:crc32c",
        "@env//:grpc",
    ],
)

library(
    name = "address",
    deps = ["@env//:absl"],
)
