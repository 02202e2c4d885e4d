# shellcheck shell=bash
# ./dev stage. The tests have a copy of their own, so that they leave dist/ and its wheel alone.

source tools/package.sh
make_dist out/dist
make_core_tarball out
