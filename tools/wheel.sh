# shellcheck shell=bash
# What the Python wheel has besides Python. Sourced by ./dev.

wheel_programs=(tensorand tensorand-server)

# Fills the folder $1 with the programs and the Python library that `build` has left in $bin.
bundle_for_wheel() {
  bundle "$1" "${wheel_programs[@]/#/"$bin/"}" "$bin/../unbundled/libtensorand_python.so"
  isolate_for_python "$1"
}

# Puts a wheel of them in the folder $1.
make_wheel() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  bundle_for_wheel "$scratch"
  TENSORAND_WHEEL_BUNDLE=$scratch \
    "$TENSORAND_ENV/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$1" .
)
