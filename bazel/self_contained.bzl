"""Builds a library that has all of its C++ inside it, and exports only `tensorand_*`."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _setting(_ctx):
    return []

self_contained_setting = rule(implementation = _setting, build_setting = config.bool())

def _with_static_libraries(_settings, _attr):
    return {"//bazel:self_contained": True}

_self_contained = transition(
    implementation = _with_static_libraries,
    inputs = [],
    outputs = ["//bazel:self_contained"],
)

def _self_contained_library(ctx):
    inputs = ctx.attr.library[0][CcInfo].linking_context.linker_inputs.to_list()
    archives = [one.pic_static_library or one.static_library for input in inputs for one in input.libraries]
    flags = [flag for input in inputs for flag in input.user_link_flags]
    outputs = [ctx.actions.declare_file(ctx.attr.stem + suffix) for suffix in (".so", ".a")]
    ctx.actions.run(
        executable = ctx.file._script,
        arguments = [find_cpp_toolchain(ctx).compiler_executable] + [file.path for file in outputs + archives] + flags,
        inputs = archives,
        outputs = outputs,
        use_default_shell_env = True,
        mnemonic = "SelfContained",
    )
    return DefaultInfo(files = depset(outputs))

self_contained_library = rule(
    implementation = _self_contained_library,
    attrs = {
        "library": attr.label(cfg = _self_contained, providers = [CcInfo], doc = "Has the exported functions."),
        "stem": attr.string(doc = "The outputs are STEM.so and STEM.a."),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_script": attr.label(default = "//bazel:self_contained.sh", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)
