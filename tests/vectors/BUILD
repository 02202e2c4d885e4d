filegroup(
    name = "vectors",
    srcs = glob(["*.jsonl"]),
    visibility = ["//bazel:product"],
)
