load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:cc.bzl", "library", "test")

# The instruction sets that kernels are compiled for, beside the compiler's baseline. The others
# would add build time and nothing that these kernels use; SVE's vectors cannot be members.
cc_library(
    name = "highway",
    srcs = select({
        "@env//:self_contained": ["highway_runtime.cc"],
        "//conditions:default": [],
    }),
    defines = ["HWY_DISABLED_TARGETS='(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_NEON_BF16|HWY_ALL_SVE)'"],
    visibility = ["//kernels:__subpackages__"],
    deps = ["@env//:highway"],
)

cc_library(
    name = "highway_sort",
    srcs = select({
        "@env//:self_contained": ["highway_sort.cc"],
        "//conditions:default": [],
    }),
    textual_hdrs = ["highway_sort.cc"],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":highway",
        "@env//:highway_sort",
    ],
)

library(
    name = "usable_cores",
    visibility = ["//bazel:product"],
    deps = ["@env//:absl"],
)

library(
    name = "thread_pool",
    deps = ["//kernels/base:mutex"],
)

library(
    name = "cpu_device",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":highway",
        ":thread_pool",
        ":transposed_fill",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "transpose",
    textual_hdrs = ["transpose.cc"],
    visibility = ["//kernels:__subpackages__"],
    deps = [":highway"],
)

library(
    name = "transposed_fill",
    deps = [
        ":highway",
        ":tile_writer",
        ":transpose",
        "//kernels/dispatch:interfaces",
    ],
)

library(
    name = "vector_loop",
    hdrs = [],
    textual_hdrs = ["vector_loop.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = [":highway"],
)

library(
    name = "list_zeros",
    textual_hdrs = ["list_zeros.cc"],
    visibility = ["//kernels:__subpackages__"],
    deps = [":highway"],
)

library(
    name = "run_starts",
    visibility = ["//kernels:__subpackages__"],
    deps = ["//kernels/selection:runs"],
)

library(
    name = "tile_writer",
    textual_hdrs = ["tile_writer.cc"],
    visibility = ["//bazel:product"],
    deps = [":highway"],
)

library(
    name = "group_kernel",
    textual_hdrs = ["group_kernel.cc"],
    visibility = ["//kernels:__subpackages__"],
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
    visibility = ["//kernels:__subpackages__"],
    deps = [
        ":highway",
        "//kernels/math",
    ],
)

# Apart from the rest, for ThreadSanitizer.
test(
    name = "thread_pool_test",
    deps = [":thread_pool"],
)

test(
    name = "cpu_test",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["thread_pool_test.cc"],
    ),
    deps = [
        ":group_kernel",
        ":philox_blocks",
        ":tile_writer",
        ":usable_cores",
        "//kernels/testing",
    ],
)
