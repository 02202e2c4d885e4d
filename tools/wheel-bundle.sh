# shellcheck shell=bash
# ./dev wheel-bundle DIR, for client/python/build_hook.py.

# pip deletes its checkout, so Bazel must leave neither a server nor outputs behind.
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch" && rm -rf "$scratch"' EXIT
bazel=(bazel --batch --output_base="$scratch/bazel")
bazel_flags=(--symlink_prefix="$scratch/")
built=$scratch/bin
bin=$scratch/out/bin
build "${product[@]}" //client/python/native:libtensorand_python.so
bundle_for_wheel "$1"
