# shellcheck shell=bash
# ./dev demo

use_configuration demo
[[ -z $demo_gpus ]] || bazel_flags+=(--//bazel:cuda_architectures="$demo_gpus")

enter_demo_python() {
  local torch
  provide_conda torch torch tests/python.yml
  enter_python "$torch" tools/demo-requirements.txt --system-site-packages
}
# PyTorch is installed while the programs compile.
(enter_demo_python) &
installing=$!

# Half of the time would go on parsing the same libraries again.
precompile() {
  mkdir -p "$1"
  printf '#include <%s>\n' algorithm chrono filesystem functional map mutex numeric ranges span thread variant \
    absl/status/statusor.h absl/strings/str_{format,join,split}.h grpcpp/grpcpp.h \
    google/protobuf/{duration.pb,map_field,timestamp.pb}.h >"$1/libraries.h"
  clang++ -c -std=c++20 -DNDEBUG -fPIC -fno-math-errno -fclang-abi-compat=17 -ffp-contract=off \
    -fpch-instantiate-templates -x c++-header "$1/libraries.h" -o "$1/libraries.pch"
}

echo "Building the server and the command line. The first time, this takes some minutes."
# Bazel takes headers from outside the project only if they are the toolchain's.
precompiled=$TENSORAND_ENV/include/tensorand-demo-$(hash_of tools/demo.sh)
create_once "$precompiled" precompile "$precompiled"
export CC=$TENSORAND_ENV/bin/clang
bazel_flags+=(--cxxopt=-include-pch --cxxopt="$precompiled/libraries.pch")
bazel_flags+=(--noshow_loading_progress)
[[ -t 2 ]] || bazel_flags+=(--show_progress_rate_limit=60)
build
coproc server { exec "$bin/tensorand-server" --listen=127.0.0.1:0 --state=memory 2>"$bin/../server.log"; }
server_id=$!
trap 'kill "$server_id" && wait "$server_id"' EXIT
read -r _ _ TENSORAND_SERVER <&"${server[0]}"
export TENSORAND_SERVER

show() {
  printf '\n$ tensorand %s\n' "$*"
  "$bin/tensorand" "$@"
}
show devices
show seed 7
show draw normal --shape=3,4
show draw uniform --shape=1e9,1e9 --slice=999999998:,0:4
show draw uniform --shape=2,4 --seed=0 --stream=torch-cuda:a100

printf '\nBuilding the Python package, to stand in for a GPU.\n'
build //client/python/native:libtensorand_python.so
wait "$installing"
enter_demo_python
generate_stubs
export PYTHONPATH=$PWD/client/python TENSORAND_BIN=$PWD/$bin
printf '\n$ cat examples/on_a_gpu.py\n'
cat examples/on_a_gpu.py
show run --stream=torch-cuda:a100 examples/on_a_gpu.py
printf '\nThese programs were built to be ready soon. For fast ones, run ./dev dist.\n'
