# shellcheck shell=bash
# ./dev arm64: cross-builds the C library's tarball and a wheel into out/arm64, and tests them under
# an emulator. Its arguments go to pytest.

source tools/core.sh

# Fetches into this folder from the host's Debian mirror, and installs nothing.
fetch_for_arm64() {
  local mirror apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$PWD" -o Dir::State::Lists="$PWD/lists"
    -o Dir::State::status=/dev/null -o Dir::Etc::SourceList="$PWD/sources" -o Dir::Etc::SourceParts=-)
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p) || true
  [[ $mirror ]] || die "arm64 needs a Debian host, on which 'apt-get update' has been run"
  printf '%s %s bookworm main\n' deb "$mirror" deb-src "$mirror" >sources
  mkdir -p lists/partial
  "${apt[@]}" update
  "${apt[@]}" download libssl-dev nlohmann-json3-dev
  "${apt[@]}" source --download-only abseil
}

# Fills the folder $1 as bazel/core.yml would, for which conda-forge lacks arm64 packages. Debian's
# own build of Abseil is for C++14, with a string_view of its own, so it is compiled here.
create_arm64_core() (
  mkdir -p "$1"/{include,lib,scratch}
  cd "$1/scratch" || exit
  fetch_for_arm64
  for package in *.deb; do dpkg-deb --extract "$package" ..; done
  mv ../usr/include/nlohmann ../include/
  mv ../usr/lib/aarch64-linux-gnu/libcrypto.a ../lib/
  tar --extract --strip-components=1 --file abseil_*.orig.tar.gz
  install -D -m 644 LICENSE ../usr/share/doc/abseil/copyright
  find absl/{base,debugging,numeric,profiling,status,strings,synchronization,time} -name '*.cc' |
    grep -Ev 'test|benchmark|failure_signal' |
    xargs -P "$(nproc)" -I '{}' "$CC" -std=c++20 -O2 -DNDEBUG -fPIC -ffunction-sections -fdata-sections \
      -w -I. -c '{}' -o '{}.o'
  find absl -name '*.o' -print0 | sort -z | xargs -0 "$("$CC" -print-prog-name=ar)" qcsD ../lib/libabsl_all.a
  mv absl ../include/
  rm -r "$1/scratch"
)

enter_arm64() {
  provide_conda arm_compiler arm64-compiler bazel/arm64-compiler.yml
  CONDA_SUBDIR=linux-aarch64 provide_conda TENSORAND_TARGET_ENV arm64-libraries bazel/arm64-libraries.yml
  keep_licenses "$TENSORAND_TARGET_ENV"
  unset TENSORAND_CUDA_ENV

  # Bazel learns all that it needs of a toolchain by running its compiler.
  export CC=$arm_compiler/gcc-with-${TENSORAND_TARGET_ENV##*/}
  cat >"$CC" <<COMPILER
#!/bin/sh
exec '$arm_compiler/bin/aarch64-conda-linux-gnu-gcc' -idirafter '$TENSORAND_TARGET_ENV/include' \\
  -L'$TENSORAND_TARGET_ENV/lib' "\$@"
COMPILER
  chmod +x "$CC"
  TENSORAND_CORE_ENV=$cache/arm64-core-$(declare -f fetch_for_arm64 create_arm64_core | hash_of -)
  create_once "$TENSORAND_CORE_ENV" create_arm64_core "$TENSORAND_CORE_ENV"
  use_configuration arm64
}

# Installs the wheel, and pytest, for the emulated Python in the folder $1.
install_for_arm64() {
  rm -rf "$1"
  "$TENSORAND_ENV/bin/python" -m pip install --quiet --only-binary=:all: --target "$1" \
    --platform={manylinux_2_28,manylinux_2_27,manylinux_2_26,manylinux_2_24,manylinux2014}_aarch64 \
    out/arm64/*.whl pytest
}

# The emulated client talks to this machine's server.
build //server:tensorand-server
enter_arm64
build //client/python/native:libtensorand_python.so //kernels/testing:replay_vectors
rm -f out/arm64/*.{whl,tar.gz}
wheel_programs=()
make_wheel out/arm64
make_core_tarball out/arm64
install_for_arm64 out/arm64/site

export TENSORAND_EMULATOR=$arm_compiler/bin/qemu-execve-aarch64
export QEMU_LD_PREFIX=$arm_compiler/aarch64-conda-linux-gnu/sysroot
"$TENSORAND_EMULATOR" -E LD_LIBRARY_PATH="$TENSORAND_TARGET_ENV/lib" "$bin/replay_vectors"
"$TENSORAND_EMULATOR" -U TENSORAND_BIN -E PYTHONPATH="$PWD/out/arm64/site" \
  "$TENSORAND_TARGET_ENV/bin/python" -m pytest -o pythonpath=. tests/arm64/emulated.py "$@"
ls out/arm64/*.{whl,tar.gz}
