# shellcheck shell=bash
# ./dev sanitize asan|tsan

sanitizer=${1:-}
[[ $sanitizer == asan || $sanitizer == tsan ]] || die "sanitize takes asan or tsan"
shift
enter_tests
use_configuration "$sanitizer"
if [[ $sanitizer == tsan ]]; then
  "${bazel[@]}" test "${bazel_flags[@]}" //kernels/backends/cpu:thread_pool_test \
    //server/{admission:{relay,sharing},generators:generators,held:held_tensor_table,store:store}_test
  exit
fi

build "${product[@]}" //kernels/backends/plugin/opencl:libtensorand_opencl.so "${test_programs[@]}"
status=0
"${bazel[@]}" test --keep_going --build_tests_only "${bazel_flags[@]}" //... || status=1
export LSAN_OPTIONS=suppressions=$PWD/tools/leaks.supp:print_suppressions=0
# The OpenCL driver's compiler replaces the signal stack, which the sanitizer would then unmap.
export ASAN_OPTIONS=use_sigaltstack=0
# Python itself is not instrumented, so the tests that load our libraries into it are left out.
TENSORAND_BIN=$bin TENSORAND_SANITIZED=1 pytest tests \
  --ignore-glob='*/test_'{deploy,dist,examples,image,manual,release,wheel}.py "$@" || status=1
exit "$status"
