# shellcheck shell=bash
# Makes dist/ from what is in $bin.

sdk_headers=(
  client/cpp/{client,held_tensor,local,options,requests,values}.h
  kernels/tensor/{dtype,recipe,tensor_spec}.h
  kernels/selection/selection.h
  kernels/math/{half,portable}.h
)

make_dist() {
  local header
  rm -rf dist
  bundle dist "$bin/tensorand-server" "$bin/tensorand" "$bin"/libtensorand{,_opencl}.so
  for header in "${sdk_headers[@]}"; do
    install -D -m 644 "$header" "dist/include/tensorand/${header#client/cpp/}"
  done
  find dist/include -name '*.h' -exec sed -i -E \
    's|#include "client/cpp/|#include "tensorand/|; s|#include "kernels/|#include "tensorand/kernels/|' {} +
  # Programs may include these by the names that they were released under.
  for header in tensor/{dtype,recipe,tensor_spec}.h selection/selection.h; do
    echo "#include \"tensorand/kernels/$header\"" >"dist/include/tensorand/kernels/${header#*/}"
  done
  install -m 644 kernels/backends/plugin/tensorand_plugin.h dist/include/
  cp -rL "$TENSORAND_ENV/include/absl" dist/include/
  install -D -m 644 -t dist/proto/tensorand/v1 proto/tensorand/v1/*.proto
  install -D -m 644 -t dist/lib/cmake/Tensorand client/cpp/TensorandConfig.cmake
  install -m 644 LICENSE dist/
}
