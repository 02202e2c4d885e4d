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
  find "$1" -type f -exec sed -i -E \
    's|#include "client/cpp/|#include "tensorand/|; s|#include "kernels/|#include "tensorand/kernels/|' {} +
  install -m 644 kernels/backends/plugin/tensorand_plugin.h "$1/"
  cp -rL "$TENSORAND_ENV/include/absl" "$1/"
}

# Builds everything that is shipped, and replaces the folder $1 with it.
make_dist() {
  build "${product[@]}" "${libraries[@]}"
  rm -rf "$1"
  bundle "$1" "$bin/tensorand-server" "$bin/tensorand" "$bin"/libtensorand{,_opencl}.so
  install_headers "$1/include"
  install_core "$1"
  [[ ! -v TENSORAND_CUDA_ENV ]] || install_core_for_gpus "$1"
  install -D -m 644 -t "$1/proto/tensorand/v1" proto/tensorand/v1/*.proto
  install -D -m 644 -t "$1/lib/cmake/Tensorand" client/cpp/TensorandConfig.cmake
  install -m 644 LICENSE "$1/"
}
