load(":cuda.bzl", "cuda_architectures")
load(":self_contained.bzl", "self_contained_setting")

# Machine code for one architecture also runs on the later minor versions of its family, so these
# cover sm_70 to sm_121. PTX is added for cards that come after.
cuda_architectures(
    name = "cuda_architectures",
    build_setting_default = [
        "70",
        "80",
        "90",
        "100",
        "120",
    ],
    visibility = ["//kernels/backends/cuda:__subpackages__"],
)

# True for what goes into the C library, which links only static libraries.
self_contained_setting(
    name = "self_contained",
    build_setting_default = False,
    visibility = ["//visibility:public"],
)

exports_files(["self_contained.sh"])

# What may use a target that its package exports.
package_group(
    name = "product",
    packages = [
        "//bench/...",
        "//client/...",
        "//kernels/...",
        "//proto/...",
        "//server/...",
        "//tests/...",
    ],
)
