# shellcheck shell=bash
# ./dev test. Its arguments go to pytest.

enter_tests
source tools/stage.sh
build "${test_programs[@]}"
rm -rf out/reports
mkdir -p out/reports

status=0
reports=(out/reports/pytest.xml)
bazel test --keep_going "${bazel_flags[@]}" //... || status=1
tests='tests(//...)'
# Without the toolkit, Bazel passes over the tests that need it, and they leave no report.
[[ -v TENSORAND_CUDA_ENV ]] || tests+=' except attr(deps, cuda_runtime, //...)'
targets=$(bazel query --noshow_progress "$tests")
for target in $targets; do
  path=${target#//}
  reports+=("bazel-testlogs/${path/://}/test.xml")
done
pytest --junitxml="${reports[0]}" "$@" || status=1
python tools/count_tests.py "${reports[@]}"
exit "$status"
