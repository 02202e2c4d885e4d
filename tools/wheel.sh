# shellcheck shell=bash
# Builds the Python wheel that has the kernels and the programs in it. Sourced after bundle.sh.

# Puts in the folder $2 a wheel with the programs and the Python library of the folder $1.
make_wheel() (
  set -euo pipefail
  local scratch glibc
  scratch=$(realpath "$(mktemp -d)")
  trap 'rm -rf "$scratch"' EXIT
  bundle "$scratch" "$1"/{tensorand,tensorand-server,../unbundled/libtensorand_python.so}
  isolate_bundle "$scratch"
  glibc=$(readelf --version-info "$scratch"/{bin,lib}/* | grep -oP 'GLIBC_\K\d+\.\d+' | sort -V |
    tail -n 1)
  TENSORAND_WHEEL_BUNDLE=$scratch TENSORAND_WHEEL_GLIBC=$glibc \
    "$TENSORAND_ENV/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$2" .
)
