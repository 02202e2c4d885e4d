load("//bazel:cc.bzl", "binary", "library")

_PUBLIC_HEADERS = [
    "block_generator.h",
    "client.h",
    "held_tensor.h",
    "local.h",
    "options.h",
    "requests.h",
    "values.h",
]

library(
    name = "cpp",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = _PUBLIC_HEADERS,
    ),
    hdrs = _PUBLIC_HEADERS,
    visibility = ["//visibility:public"],
    deps = [
        "//client/local",
        "//kernels/backends/cpu:tile_writer",
        "//kernels/base:entropy",
        "//kernels/base:files",
        "//kernels/base:float_environment",
        "//kernels/base:mutex",
        "//kernels/resident:cuda_ipc",
        "//proto:address",
        "//proto:examples",
        "//proto:json",
        "//proto:service",
        "//proto:wire",
    ],
    alwayslink = True,
)

binary(
    name = "libtensorand.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        # Its threads outlive a dlclose.
        "-Wl,-soname,libtensorand.so,-z,nodelete",
        # A program's copies of our inline functions may have been compiled to give other bits.
        "-Wl,-Bsymbolic",
        "-Wl,--version-script=$(location exports.lds)",
    ],
    linkshared = True,
    deps = [":cpp"],
)
