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

echo "Building the server and the command line. The first time, this takes some minutes."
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
