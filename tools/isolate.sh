# shellcheck shell=bash
# The Python library, and the C library for GPUs, are loaded beside other copies of libstdc++,
# protobuf, Abseil and OpenSSL. The loader matches libraries, symbols and symbol versions by name, so
# all that they use gets names of its own. Sourced by ./dev.

# Renames the libraries in the array named $1, and their symbols, in them and in the binaries $2...
rename_libraries() {
  local -n originals=$1
  shift
  local symbols file name renamed=()
  symbols=$(mktemp)
  nm --dynamic --defined-only --without-symbol-versions "${originals[@]}" |
    awk 'NF == 3 && $2 != "A" { print $3, "tensorand_" $3 }' | sort -u >"$symbols"
  for file in "${originals[@]}"; do
    name=${file##*/}
    renamed+=(--replace-needed "$name" "libtensorand_${name#lib}")
    patchelf --set-soname "libtensorand_${name#lib}" "$file"
  done
  patchelf "${renamed[@]}" "$@"
  patchelf --rename-dynamic-symbols "$symbols" "$@"
  for file in "${originals[@]}"; do
    name=${file##*/}
    mv "$file" "${file%/*}/libtensorand_${name#lib}"
  done
  rm "$symbols"
}

# Changes what `bundle` has put in the folder $1, which must be an absolute path, for its library $2.
isolate_bundle() {
  local folder=$1 libgcc=("$1/lib/libgcc_s.so.1") highway=$1/lib/libhwy.so.1 needed binaries
  # shellcheck disable=SC2016 # the loader expands $ORIGIN
  patchelf --force-rpath --set-rpath '$ORIGIN' "$folder"/lib/*

  # A process must have just one unwinder, so libgcc stays the system's. Only Highway, which does
  # not unwind, keeps ours: it needs a float16 conversion that GCC 12 added.
  LC_ALL=C sed -i -E 's/GCC_([0-9])/TRG_\1/g' "${libgcc[@]}" "$highway"
  rename_libraries libgcc "${libgcc[@]}" "$highway"

  mapfile -t needed < <(libraries_in "$folder" "$folder/lib/$2" |
    grep -v /libtensorand_gcc_s)
  mapfile -t binaries < <(find "$folder"/{bin,lib} -type f)
  LC_ALL=C sed -i -E 's/GLIBCXX_([0-9])/TRSTDXX_\1/g; s/CXXABI_([0-9])/TRXABI_\1/g' "${binaries[@]}"
  rename_libraries needed "${binaries[@]}"
}

# Puts the Python library $2, with all that it loads, in $1/lib, where the SDK looks for it. The
# original is kept in $1/unbundled.
install_python_library() {
  local folder
  folder=$(realpath "$1")
  cmp --silent "$2" "$folder/unbundled/${2##*/}" && return
  rm -rf "${folder:?}"/{lib,unbundled,"bin/${2##*/}"}
  bundle "$folder/unbundled" "$2"
  isolate_bundle "$folder/unbundled" "${2##*/}"
  mv "$folder/unbundled/lib" "$folder/"
  install -m 755 "$2" "$folder/unbundled/"
}
