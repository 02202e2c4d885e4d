"""Exposes the libraries and tools of the conda environment as @env//:NAME.

The environment's compiler already searches its include and lib folders, so a library is only
its link flags.
"""

_PKG_CONFIG = {
    "absl": "absl_cord absl_flat_hash_map absl_flat_hash_set absl_log absl_check absl_log_initialize absl_log_globals absl_statusor absl_str_format absl_strings absl_time",
    "benchmark": "benchmark",
    "crypto": "libcrypto",
    "grpc": "grpc++ protobuf",
    "gtest": "gmock gtest",
    "gtest_main": "gmock_main gmock gtest",
    "highway": "libhwy",
    "highway_sort": "libhwy-contrib",
    "protobuf": "protobuf",
    "sqlite": "sqlite3",
}

_CORE_BUILD = """
config_setting(name = "self_contained", flag_values = {"@//bazel:self_contained": "true"})

cc_library(name = "json", hdrs = glob(["core/json/**"]), includes = ["core/json"])
"""

_CHOICE = """
cc_library(name = "static_{name}", {static})

alias(name = "{name}", actual = select({{":self_contained": ":static_{name}", "//conditions:default": ":shared_{name}"}}))
"""

_CUDA = "targets/x86_64-linux"

_NVCC = """#!/bin/sh
exec '{toolkit}/bin/nvcc' --compiler-bindir='{prefix}/bin/g++' "$@"
"""

_BUILD = """
package(default_visibility = ["//visibility:public"])

# ISA-L is packaged only for x86-64.
config_setting(name = "no_isal", define_values = {"cross": "arm64"})

cc_library(name = "isal", linkopts = ["-lisal"])

# nanobind's split mode, in which one build serves every Python from 3.10 on.
cc_library(
    name = "nanobind",
    hdrs = glob(["binding/**"]),
    defines = ["NB_BACKEND_MODULE=nanobind_backend", "NB_BACKEND_PYPI=nanobind-backend", "NB_DOMAIN=tensorand", "Py_LIMITED_API=0x030A0000"],
    includes = ["binding/nanobind", "binding/python"],
)

cc_library(name = "opencl", linkopts = ["-lOpenCL"])

cc_library(name = "postgresql", linkopts = ["-lpq"])

cc_library(name = "prometheus", linkopts = ["-lprometheus-cpp-pull", "-lprometheus-cpp-core"])

# Nothing refers to the plug-in by symbol; it registers itself when it is loaded.
cc_library(
    name = "grpc_reflection",
    linkopts = ["-Wl,--push-state,--no-as-needed,-lgrpc++_reflection,--pop-state"],
)
"""

_CUDA_BUILD = """
exports_files(["nvcc"])

# Linked statically, so that a binary starts on a machine that has no driver.
cc_library(
    name = "cuda_runtime",
    hdrs = glob(["cuda/include/*.h", "cuda/include/*.hpp", "cuda/include/crt/*"]),
    includes = ["cuda/include"],
    linkopts = ["-L{cuda}/lib", "-lcudart_static", "-ldl", "-lrt", "-lpthread"],
)
"""

# No platform has this constraint, so what depends on it is left out of a build of //...
# @platforms//:incompatible would do, but its package needs a download.
_NO_CUDA_BUILD = """
constraint_setting(name = "toolkit")

constraint_value(name = "cuda_toolkit", constraint_setting = ":toolkit")

[cc_library(name = name, target_compatible_with = [":cuda_toolkit"]) for name in ["cuda_runtime", "nvcc"]]
"""

def _link_core(ctx):
    """Returns, for each library, the attributes of what takes its place in the C library."""
    core = ctx.os.environ["TENSORAND_CORE_ENV"]
    ctx.symlink(core + "/include/absl", "core/absl/absl")
    ctx.symlink(core + "/include/nlohmann", "core/json/nlohmann")
    archives = sorted([str(one) for one in ctx.path(core + "/lib").readdir() if one.basename.startswith("libabsl_")])
    return {
        "absl": 'hdrs = glob(["core/absl/**"]), includes = ["core/absl"], linkopts = %r' % archives,
        "crypto": "linkopts = [%r]" % (core + "/lib/libcrypto.a"),
        "highway": "",
        "highway_sort": "",
    }

def _conda_environment(ctx):
    prefix = ctx.os.environ.get("TENSORAND_ENV")
    if not prefix:
        fail("TENSORAND_ENV is not set: run Bazel as `./dev bazel ...`")
    toolkit = ctx.os.environ.get("TENSORAND_CUDA_ENV")
    ctx.file("defs.bzl", "HAS_CUDA = %r\n" % bool(toolkit))
    if toolkit:
        ctx.symlink("%s/%s/include" % (toolkit, _CUDA), "cuda/include")
        ctx.file("nvcc", _NVCC.format(prefix = prefix, toolkit = toolkit), executable = True)
        build = _BUILD + _CUDA_BUILD.format(cuda = "%s/%s" % (toolkit, _CUDA))
    else:
        build = _BUILD + _NO_CUDA_BUILD
    binding = ctx.os.environ["TENSORAND_BINDING_ENV"]
    ctx.symlink(binding + "/include/python3.10", "binding/python")
    ctx.symlink(binding + "/lib/python3.10/site-packages/nanobind/include", "binding/nanobind")
    static = _link_core(ctx)
    build += _CORE_BUILD
    for name, packages in _PKG_CONFIG.items():
        result = ctx.execute([prefix + "/bin/pkg-config", "--libs-only-l"] + packages.split(" "))
        if result.return_code:
            fail(result.stderr)
        flags = [flag for flag in result.stdout.strip().split(" ") if flag]
        if name in static:
            build += _CHOICE.format(name = name, static = static[name])
            name = "shared_" + name
        build += "\ncc_library(name = %r, linkopts = %r)\n" % (name, flags)
    ctx.file("BUILD", build)

conda_environment = repository_rule(
    implementation = _conda_environment,
    environ = ["TENSORAND_BINDING_ENV", "TENSORAND_CORE_ENV", "TENSORAND_CUDA_ENV", "TENSORAND_ENV"],
)
