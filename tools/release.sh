# shellcheck shell=bash
# ./dev release COMMIT. Builds that release as it built itself, and pairs its clients and its server
# with today's. Further arguments go to pytest; --record instead writes what tests/test_release.py
# expects of it.

(($#)) || die "name a release:" "$(ls -m tests/release/recorded)"
release_commit=$1
shift

# Leaves the release's source in $1, with its dist/, and its wheel installed in $1/site.
build_release() {
  git cat-file -e "$release_commit" ||
    die "this clone does not have the release's commit; try 'git fetch --unshallow'"
  mkdir -p "$1"
  git archive "$release_commit" | tar --extract --directory "$1"
  # This code also runs on every later card, and one architecture halves the build.
  echo "build --//bazel:cuda_architectures=80" >"$1/user.bazelrc"
  # The first one's toolchain solves only beside a driver for CUDA 13, and takes lld from PATH.
  export CONDA_OVERRIDE_CUDA=13.0
  "$1/dev" dist
  "$1/dev" bazel clean --expunge
  "$TENSORAND_ENV/bin/python" -m pip install --quiet --no-deps --target "$1/site" "$1"/dist/*.whl
}

export TENSORAND_RELEASE=$cache/release-$release_commit
create_once "$TENSORAND_RELEASE" build_release "$TENSORAND_RELEASE"
echo "dev: the release's programs and wheel are in $TENSORAND_RELEASE/dist" >&2
enter_tests
if [[ ${1:-} == --record ]]; then
  TENSORAND_BIN=$TENSORAND_RELEASE/dist/bin PYTHONPATH=$TENSORAND_RELEASE/site \
    exec python -m tests.release.record "$release_commit"
fi
source tools/stage.sh
exec pytest tests/release/cross_version.py "$@"
