load("//bazel:cc.bzl", "binary", "library")
load("//bazel:self_contained.bzl", "self_contained_library")

library(
    name = "c",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["tensorand_core.h"],
    ),
    hdrs = ["tensorand_core.h"],
    copts = ["-Os"],  # It has code for each parameter of each distribution, and no loops.
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//kernels/base:mutex",
        "//kernels/base:version",
        "//kernels/dispatch:fork",
        "//kernels/generator",
        "//kernels/saved:json",
        "//kernels/selection:selected_bytes",
        "//kernels/tensor:arithmetic_name",
    ],
)

self_contained_library(
    name = "core",
    library = ":c",
    stem = "libtensorand_core",
)

# The same interface, with the kernels that the server has.
binary(
    name = "libtensorand_core_cuda.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,-soname,libtensorand_core_cuda.so,-z,nodelete",
        "-Wl,--version-script=$(location exports.lds)",
        # One function of each source, which brings in the rest.
        "-Wl,-u,tensorand_draw,-u,tensorand_spec_new,-u,tensorand_generator_seed,-u,tensorand_selection_box",
    ],
    linkshared = True,
    deps = [":c"],
)
