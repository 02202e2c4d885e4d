load("//bazel:cc.bzl", "library")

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
    name = "testing",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":matchers",
        "//kernels:builtin",
        "//kernels/dispatch:devices",
        "//kernels/dispatch:expansion",
        "//kernels/dispatch:fork",
        "@env//:crypto",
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
