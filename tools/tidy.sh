# shellcheck shell=bash
# Runs clang-tidy on every C++ source. Sourced by tools/lint.sh.

# shellcheck disable=SC2046 # one word for each target
bazel build --show_result=0 $(bazel query 'kind(genrule, //...)' 2>/dev/null)
flags=(-std=c++20 -DNDEBUG -I. -isystem bazel-bin -isystem bazel-bin/proto
  -isystem "$TENSORAND_ENV/include" -isystem "$TENSORAND_CUDA_ENV/targets/x86_64-linux/include")

# Most of the time would go on parsing the same libraries again.
mkdir -p out
printf '#include <%s>\n' algorithm functional map mutex ranges thread variant \
  absl/status/statusor.h absl/strings/str_format.h gmock/gmock.h grpcpp/grpcpp.h \
  tensorand/v1/service.grpc.pb.h >out/libraries.h
clang++ -c "${flags[@]}" -fpch-instantiate-templates -x c++-header out/libraries.h -o out/libraries.pch

# The examples include the headers by their installed names.
git ls-files --cached --others --exclude-standard '*.cc' ':!examples' |
  xargs -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- "${flags[@]}" \
    -include-pch out/libraries.pch || status=1
