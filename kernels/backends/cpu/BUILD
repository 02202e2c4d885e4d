load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:cc.bzl", "library", "test")

package(default_visibility = ["//kernels:__subpackages__"])

# The instruction sets that kernels are compiled for, beside the compiler's baseline. The others
# would add build time and nothing that these kernels use.
cc_library(
    name = "highway",
    defines = ["HWY_DISABLED_TARGETS='(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)'"],
    deps = ["@env//:highway"],
)

library(
    name = "thread_pool",
    deps = ["@env//:absl"],
)

library(
    name = "cpu_device",
    deps = [
        ":highway",
        ":thread_pool",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "run_starts",
    deps = ["//kernels/selection:runs"],
)

library(
    name = "tile_writer",
    textual_hdrs = ["tile_writer.cc"],
    deps = [":highway"],
)

library(
    name = "group_kernel",
    textual_hdrs = ["group_kernel.cc"],
    deps = [
        ":highway",
        ":run_starts",
        ":tile_writer",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "philox_blocks",
    textual_hdrs = [
        "philox-inl.h",
        "philox_blocks.cc",
    ],
    deps = [
        ":highway",
        "//kernels/math",
    ],
)

test(
    name = "cpu_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":group_kernel",
        ":philox_blocks",
        ":thread_pool",
        ":tile_writer",
        "//kernels/testing",
    ],
)
