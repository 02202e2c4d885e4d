# shellcheck shell=bash
# Runs clang-tidy on every C++ source. Sourced by tools/lint.sh.

# shellcheck disable=SC2046 # one word for each target
bazel build --show_result=0 $(bazel query 'kind(genrule, //...)' 2>/dev/null)
flags=(-std=c++20 -DNDEBUG -Wthread-safety -DTENSORAND_CUDA_ARCHITECTURES=80 -DTENSORAND_CUDA_PTX=80
  -I. -isystem bazel-bin -isystem bazel-bin/proto
  -isystem "$TENSORAND_ENV/include" -idirafter "$TENSORAND_CORE_ENV/include"
  -DNB_BACKEND_MODULE=nanobind_backend -DPy_LIMITED_API=0x030A0000
  -isystem "$TENSORAND_BINDING_ENV/include/python3.10"
  -isystem "$TENSORAND_BINDING_ENV/lib/python3.10/site-packages/nanobind/include"
  -isystem "${TENSORAND_CUDA_ENV:-}/targets/x86_64-linux/include")

# Most of the time would go on parsing the same libraries again.
mkdir -p out
printf '#include <%s>\n' algorithm functional map mutex ranges thread variant \
  absl/status/statusor.h absl/strings/str_format.h gmock/gmock.h grpcpp/grpcpp.h \
  tensorand/v1/service.grpc.pb.h >out/libraries.h
clang++ -c "${flags[@]}" -fpch-instantiate-templates -x c++-header out/libraries.h -o out/libraries.pch

# These include the headers by their installed names.
left_out=(':!examples' ':!tests/release' ':!tests/core')
[[ -n ${TENSORAND_CUDA_ENV:-} ]] || left_out+=(':!kernels/backends/cuda' ':!bench/gpu_timer.cc' ':!*gpu_test.cc')
git ls-files --cached --others --exclude-standard '*.cc' "${left_out[@]}" |
  xargs -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- "${flags[@]}" \
    -include-pch out/libraries.pch || status=1
