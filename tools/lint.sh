# shellcheck shell=bash
# ./dev lint [--fix]

enter_tests
status=0

# Runs the command after the first argument on the project's files whose paths match it.
on_files() {
  local pattern=$1
  shift
  git ls-files --cached --others --exclude-standard | grep -E "$pattern" | xargs "$@" || status=1
}

cpp='(\.(h|hpp|cc|cu|cuh|proto)|examples/.*\.c)$'
starlark='(BUILD|WORKSPACE|\.bzl)$'
if [[ ${1:-} == --fix ]]; then
  on_files "$cpp" clang-format -i
  on_files "$starlark" buildifier -lint=fix -warnings=-native-cc-info
  ruff check --quiet --fix --exit-zero
  ruff format --quiet
fi
on_files "$cpp" clang-format --dry-run --Werror
on_files "$starlark" buildifier -mode=check -lint=warn -warnings=-native-cc-info
on_files '(\.sh|^dev|^\.ci/run)$' shellcheck --external-sources
ruff format --check --quiet || status=1
ruff check --quiet || status=1
mypy || status=1

source tools/tidy.sh
((status == 0)) && echo "lint: clean"
exit "$status"
