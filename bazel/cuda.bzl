"""Compiles CUDA sources with nvcc."""

load("@env//:defs.bzl", "HAS_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_library")

_ArchitecturesInfo = provider("GPU architectures to compile for.", fields = ["values"])

# One PTX serves this architecture and all that follow, which saves a front-end run for each.
_NEWEST_PTX = 80

def _architectures(ctx):
    values = ctx.build_setting_value
    defines = [
        "TENSORAND_CUDA_ARCHITECTURES=" + ",".join(values),
        "TENSORAND_CUDA_PTX=%d" % min(max([int(value) for value in values]), _NEWEST_PTX),
    ]
    return [
        _ArchitecturesInfo(values = values),
        # buildifier: disable=native-cc-common
        CcInfo(compilation_context = cc_common.create_compilation_context(defines = depset(defines))),
    ]

cuda_architectures = rule(implementation = _architectures, build_setting = config.string_list(flag = True))

def if_cuda(with_cuda, without = []):
    """Chooses by whether TENSORAND_CUDA=off has left the toolkit out."""
    return with_cuda if HAS_CUDA else without

def _gencode_flags(architectures):
    codes = {}
    for architecture in architectures:
        virtual = min(int(architecture), _NEWEST_PTX)
        codes.setdefault(virtual, []).append("sm_" + architecture)
    newest = max(codes.keys())
    codes[newest].append("compute_%d" % newest)
    return ["-gencode=arch=compute_%d,code=[%s]" % (virtual, ",".join(real)) for virtual, real in codes.items()]

def _cuda_object(ctx):
    headers = depset(transitive = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps])
    output = ctx.actions.declare_file(ctx.label.name + ".pic.o")
    flags = _gencode_flags(ctx.attr._architectures[_ArchitecturesInfo].values) + [
        "-std=c++20",
        "-O3",
        "--fmad=false",
        "--expt-relaxed-constexpr",
        # Not --compress-mode, whose output needs a driver for CUDA 12.4.
        "-Xfatbin=-compress-all",
        "-Werror=all-warnings",
        "-Wno-deprecated-gpu-targets",
        "-Xcompiler=-fPIC,-ffp-contract=off",
        "-I.",
    ]
    ctx.actions.run(
        executable = ctx.file._nvcc,
        arguments = flags + ["-c", ctx.file.src.path, "-o", output.path],
        inputs = depset([ctx.file.src], transitive = [headers]),
        outputs = [output],
        use_default_shell_env = True,
        mnemonic = "Nvcc",
        progress_message = "Compiling %s with nvcc" % ctx.file.src.short_path,
    )
    return DefaultInfo(files = depset([output]))

_cuda_object_rule = rule(
    implementation = _cuda_object,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cu"]),
        "_architectures": attr.label(default = "//bazel:cuda_architectures"),
        "_nvcc": attr.label(default = "@env//:nvcc", allow_single_file = True),
    },
)

def cuda_library(name, deps = [], **kwargs):
    """Compiles NAME.cu. Its header NAME.h is plain C++, for the host compiler to read."""
    cc_library(name = name + "_header", hdrs = [name + ".h"], deps = deps + ["@env//:cuda_runtime"])
    _cuda_object_rule(name = name + "_object", src = name + ".cu", deps = [name + "_header"])
    cc_library(name = name, srcs = [name + "_object"], deps = [name + "_header"], linkstatic = True, **kwargs)
