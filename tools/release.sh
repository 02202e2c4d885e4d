# shellcheck shell=bash
# ./dev release. Builds the first release as it built itself, and pairs its clients and its server
# with today's. Arguments go to pytest; --record instead rewrites what tests/test_release.py expects.

release_commit=dae088cced2b3fb5959bc71a10a5948f7de148f1

# Leaves the release's source in $1, with its dist/, and its wheel installed in $1/site.
build_release() {
  git cat-file -e "$release_commit" ||
    die "this clone does not have the release's commit; try 'git fetch --unshallow'"
  mkdir -p "$1"
  git archive "$release_commit" | tar --extract --directory "$1"
  # This code also runs on every later card, and one architecture halves the build.
  echo "build --//bazel:cuda_architectures=80" >"$1/user.bazelrc"
  # Its toolchain solves only beside a driver for CUDA 13, and takes lld from PATH, where ours is.
  export CONDA_OVERRIDE_CUDA=13.0
  "$1/dev" dist
  "$1/dev" bazel clean --expunge
  "$TENSORAND_ENV/bin/python" -m pip install --quiet --no-deps --target "$1/site" "$1"/dist/*.whl
}

export TENSORAND_RELEASE=$cache/release-${release_commit:0:12}
create_once "$TENSORAND_RELEASE" build_release "$TENSORAND_RELEASE"
echo "dev: the release's programs and wheel are in $TENSORAND_RELEASE/dist" >&2
enter_tests
if [[ ${1:-} == --record ]]; then
  TENSORAND_BIN=$TENSORAND_RELEASE/dist/bin PYTHONPATH=$TENSORAND_RELEASE/site \
    exec python -m tests.release.record
fi
source tools/stage.sh
exec pytest tests/release/cross_version.py "$@"
