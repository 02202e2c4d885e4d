# shellcheck shell=bash
# Lays out the programs, the C++ SDK and the C library, from what is in $bin.

source tools/core.sh

sdk_headers=(client/cpp/{block_generator,client,held_tensor,local,options,requests,values}.h)

# Installs the SDK's headers, and all of ours that they include, in the folder $1.
install_headers() {
  local rules header name
  rules=$(g++ -std=c++20 -x c++ -MM -I. -I"$built" "${sdk_headers[@]}")
  grep -oP '(?<= )\w\S*' <<<"$rules" | sort -u | while read -r header; do
    name=${header#"$built"/}
    install -D -m 644 "$header" "$1/tensorand/${name#client/cpp/}"
  done
  run_tool sdk_headers "$1" "$TENSORAND_ENV/include/absl"
  install -m 644 kernels/backends/plugin/tensorand_plugin.h "$1/"
}

# Builds everything that is shipped, and replaces the folder $1 with it.
make_dist() {
  local for_gpus=()
  [[ ! -v TENSORAND_CUDA_ENV ]] || for_gpus=(libtensorand_core_cuda.so)
  build "${product[@]}" "${libraries[@]}" "${for_gpus[@]/#///client/c:}"
  rm -rf "$1"
  bundle "$1" "$bin"/{tensorand,tensorand-server,libtensorand{,_opencl}.so} "${for_gpus[@]/#/"$bin/"}"
  isolate_for_cpp "$1"
  install_headers "$1/include"
  install_core "$1"
  install -D -m 644 -t "$1/proto/tensorand/v1" proto/tensorand/v1/*.proto
  install -D -m 644 -t "$1/lib/cmake/Tensorand" client/cpp/TensorandConfig.cmake
  install -m 644 LICENSE "$1/"
}
