# shellcheck shell=bash
# ./dev differential

enter_peers
build "${product[@]}" "${libraries[@]}"
exec python -m tests.differential --bin "$bin" "$@"
