load("//bazel:cc.bzl", "binary", "library")

package(default_testonly = True)

library(
    name = "matchers",
    visibility = ["//bazel:product"],
    deps = [
        "@env//:absl",
        "@env//:gtest",
    ],
)

library(
    name = "draws",
    deps = [
        "//kernels:builtin",
        "//kernels/dispatch:devices",
        "//kernels/dispatch:expansion",
        "//kernels/dispatch:fork",
        "@env//:crypto",
    ],
)

library(
    name = "testing",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":draws",
        ":matchers",
    ],
)

library(
    name = "vectors",
    copts = ["-O1"],
    data = ["//tests/vectors"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/dispatch:interfaces",
        "@env//:protobuf",
    ],
)

library(
    name = "replay",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":draws",
        ":vectors",
    ],
)

binary(
    name = "replay_vectors",
    srcs = ["replay_main.cc"],
    deps = [":replay"],
)
