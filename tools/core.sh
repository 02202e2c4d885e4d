# shellcheck shell=bash
# Lays out the C library. Sourced by tools/package.sh.

# Fills the folder $1 with the library for the CPU, its headers, and what build systems look for.
install_core() {
  "${bazel[@]}" build --show_result=0 "${bazel_flags[@]}" //client/c:core
  install -D -m 755 -t "$1/lib" "$built/client/c/libtensorand_core.so"
  install -m 644 -t "$1/lib" "$built/client/c/libtensorand_core.a"
  install -D -m 644 -t "$1/include" client/c/tensorand_core.{h,hpp}
  install -D -m 644 -t "$1/lib/cmake/TensorandCore" client/c/TensorandCoreConfig.cmake
  mkdir -p "$1/lib/pkgconfig"
  sed "s/VERSION/$(version)/" client/c/tensorand_core.pc >"$1/lib/pkgconfig/tensorand_core.pc"
}

# Puts a tarball of the library for the CPU in the folder $1.
make_core_tarball() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  name=tensorand-core-$(version)-linux-$(machine)
  install_core "$scratch/$name"
  install -m 644 LICENSE "$scratch/$name/"
  run_tool notices print "$(runtime_environment)" "$TENSORAND_CORE_ENV" \
    <<<"libcrypto.so.3 libgcc_s.so.1 libhwy.so.1 libstdc++.so.6" >"$scratch/$name/THIRD_PARTY_NOTICES.txt"
  tar --create --gzip --file "$1/$name.tar.gz" --directory "$scratch" "$name"
)
