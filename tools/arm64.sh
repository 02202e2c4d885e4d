# shellcheck shell=bash
# ./dev arm64: cross-compiles the kernels, and replays tests/vectors under an emulator.

provide_conda arm_compiler arm64-compiler bazel/arm64-compiler.yml
CONDA_SUBDIR=linux-aarch64 provide_conda arm_libraries arm64-libraries bazel/arm64-libraries.yml

# Bazel learns all that it needs of a toolchain by running its compiler.
export CC=$arm_compiler/gcc-with-${arm_libraries##*/}
cat >"$CC" <<COMPILER
#!/bin/sh
exec '$arm_compiler/bin/aarch64-conda-linux-gnu-gcc' -isystem '$arm_libraries/include' \\
  -L'$arm_libraries/lib' -Wl,-rpath,'$arm_libraries/lib' "\$@"
COMPILER
chmod +x "$CC"
unset TENSORAND_CUDA_ENV

use_configuration arm64
build //kernels/testing:replay_vectors
"$arm_compiler/bin/qemu-execve-aarch64" -L "$arm_compiler/aarch64-conda-linux-gnu/sysroot" "$bin/replay_vectors"
