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
if (($# == 0)); then
  # Apart, because importing Paddle changes the whole process.
  reports+=(out/reports/pytest-paddle.xml)
  pytest --junitxml="${reports[-1]}" client/python/tests/real_paddle || status=1
  # The PyTorch layer again, with the release that was recorded on real cards.
  reports+=(out/reports/pytest-recorded.xml)
  # Its Triton's interpreter fails on the tests' NumPy.
  (enter_torch recorded && pytest --junitxml="${reports[-1]}" client/python/tests/pytorch \
    -k 'not tritons_interpreter') || status=1
  # Its numbers once more, with the release that pip installs.
  reports+=(out/reports/pytest-newest.xml)
  (enter_torch newest && pytest --junitxml="${reports[-1]}" client/python/tests/pytorch/card_runs \
    client/python/tests/pytorch/test_{card_attention,habits,operators,plans,releases,samplers,stand_in}.py) ||
    status=1
fi
python tools/count_tests.py "${reports[@]}"
exit "$status"
