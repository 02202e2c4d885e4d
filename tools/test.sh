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
for target in $(bazel query 'tests(//...)' 2>/dev/null); do
  path=${target#//}
  reports+=("bazel-testlogs/${path/://}/test.xml")
done
pytest --junitxml="${reports[0]}" "$@" || status=1
python tools/count_tests.py "${reports[@]}"
exit "$status"
