load("//bazel:cc.bzl", "binary", "library")

# These need clang: see `./dev fuzz`.
library(
    name = "small_server",
    tags = ["manual"],
    deps = [
        "//kernels:builtin",
        "//server/generators:backup",
        "//server/rpc:draw_calls",
        "//server/store:memory_storage",
    ],
)

[binary(
    name = name,
    srcs = [name + ".cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":small_server"],
) for name in [
    "recipe_fuzzer",
    "request_fuzzer",
    "state_fuzzer",
]]
