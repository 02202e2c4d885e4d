# shellcheck shell=bash
# Makes binaries independent of the build environment. Sourced by ./dev.

# Copies the programs among $2... into $1/bin. The shared libraries among them, and every library
# of the environment that any of them loads, go into $1/lib.
bundle() {
  local folder=$1 file copy
  shift
  mkdir -p "$folder/bin" "$folder/lib"
  for file in "$@"; do
    copy=$folder/bin/${file##*/}
    [[ $file == *.so ]] && copy=$folder/lib/${file##*/}
    install -m 755 "$file" "$copy"
    strip --strip-unneeded "$copy"
    # shellcheck disable=SC2016 # the loader expands $ORIGIN
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$copy"
  done
  ldd "$@" | awk -v prefix="$TENSORAND_ENV/" 'index($3, prefix) == 1 { print $3 }' | sort -u |
    while read -r file; do
      install -m 755 "$file" "$folder/lib/"
      strip --strip-unneeded "$folder/lib/${file##*/}"
    done
}

# The library is loaded beside other copies of libstdc++, protobuf, Abseil and OpenSSL. The loader
# matches both libraries and symbols by name, so everything that it uses gets a name of its own.
# Only the unwinder stays the system's: a process must have just one.
isolate_bundle() {
  local folder=$1 needed=() renamed=() files file name
  rm -f "$folder"/lib/libgcc_s.so*
  # shellcheck disable=SC2016 # the loader expands $ORIGIN
  patchelf --force-rpath --set-rpath '$ORIGIN' "$folder"/lib/*
  mapfile -t needed < <(ldd "$folder/lib/libtensorand_python.so" |
    awk -v prefix="$folder/" 'index($3, prefix) == 1 { print $3 }')
  nm --dynamic --defined-only --without-symbol-versions "${needed[@]}" |
    awk 'NF == 3 && $2 != "A" { print $3, "tensorand_" $3 }' | sort -u >"$folder/symbols"
  for file in "${needed[@]}"; do
    name=${file##*/}
    renamed+=(--replace-needed "$name" "libtensorand_${name#lib}")
    patchelf --set-soname "libtensorand_${name#lib}" "$file"
    mv "$file" "$folder/lib/libtensorand_${name#lib}"
  done
  mapfile -t files < <(find "$folder"/{bin,lib} -type f)
  patchelf "${renamed[@]}" "${files[@]}"
  patchelf --rename-dynamic-symbols "$folder/symbols" "${files[@]}"
  rm "$folder/symbols"
}

# Puts the Python library $2, with all that it loads, in $1/lib, where the SDK looks for it.
install_python_library() {
  local folder
  folder=$(realpath "$1")
  cmp --silent "$2" "$folder/unbundled/${2##*/}" && return
  rm -rf "${folder:?}"/{lib,unbundled,"bin/${2##*/}"}
  bundle "$folder/unbundled" "$2"
  isolate_bundle "$folder/unbundled"
  mv "$folder/unbundled/lib" "$folder/"
  install -m 755 "$2" "$folder/unbundled/"
}
