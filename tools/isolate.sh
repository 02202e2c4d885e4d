# shellcheck shell=bash
# Our libraries are loaded beside other copies of libstdc++, protobuf, Abseil and OpenSSL. The loader
# matches libraries, symbols and symbol versions by name, so all that they use gets names of its own.
# Sourced by ./dev.

# Prints the symbols that the libraries $@ define.
symbols_of() {
  nm --dynamic --defined-only --without-symbol-versions "$@" | awk 'NF == 3 && $2 != "A" { print $3 }'
}

# Prints each symbol of standard input, and its name with the prefix $1. Abseil's namespace takes the
# prefix in the symbol's place, so that headers can declare it: see tools/sdk_headers.py.
with_new_names() {
  sort -u | awk -v prefix="$1" '{
    name = $0
    if (!gsub(/4absl12lts_/, length(prefix "absl") prefix "absl12lts_", name)) name = prefix name
    print $0, name
  }'
}

# Gives the prefix $1 to the libraries in the array named $2, and to the symbols of standard input,
# in the binaries $3...
rename_libraries() {
  local prefix=$1 symbols file name renamed=()
  local -n originals=$2
  shift 2
  symbols=$(mktemp)
  with_new_names "$prefix" >"$symbols"
  for file in "${originals[@]}"; do
    name=${file##*/}
    renamed+=(--replace-needed "$name" "lib$prefix${name#lib}")
    patchelf --set-soname "lib$prefix${name#lib}" "$file"
  done
  patchelf "${renamed[@]}" "$@"
  patchelf --rename-dynamic-symbols "$symbols" "$@"
  for file in "${originals[@]}"; do
    name=${file##*/}
    mv "$file" "${file%/*}/lib$prefix${name#lib}"
  done
  rm "$symbols"
}

# Gives the prefix $2 to what `bundle` has put in the folder $1, but for the symbols that match $3.
# Each kind of bundle has its own prefix: two that shared a protobuf would register our messages twice.
isolate_bundle() {
  local folder=$1 prefix=$2 shared=${3:-^$} ours theirs binaries
  local libgcc=("$folder/lib/libgcc_s.so.1") highway=$folder/lib/libhwy.so.1
  # shellcheck disable=SC2016 # the loader expands $ORIGIN
  patchelf --force-rpath --set-rpath '$ORIGIN' "$folder"/lib/*
  ours=("$folder"/lib/libtensorand*)

  # A process must have just one unwinder, so libgcc stays the system's. Only Highway, which does
  # not unwind, keeps ours: it needs a float16 conversion that GCC 12 added.
  LC_ALL=C sed -i -E 's/GCC_([0-9])/TRG_\1/g' "${libgcc[@]}" "$highway"
  symbols_of "${libgcc[@]}" | rename_libraries "$prefix" libgcc "${libgcc[@]}" "$highway"

  mapfile -t theirs < <(find "$folder/lib" -type f ! -name 'libtensorand*')
  mapfile -t binaries < <(find "$folder"/{bin,lib} -type f)
  LC_ALL=C sed -i -E 's/GLIBCXX_([0-9])/TRSTDXX_\1/g; s/CXXABI_([0-9])/TRXABI_\1/g' "${binaries[@]}"
  {
    symbols_of "${theirs[@]}" | grep -Ev "$shared"
    symbols_of "${ours[@]}" | sed -n /4absl12lts_/p
  } | rename_libraries "$prefix" theirs "${binaries[@]}"
}

isolate_for_python() { isolate_bundle "$1" tensorand_py_; }

# Objects and exceptions pass between the C++ SDK and its program. So the two share the program's
# `new` and `delete`, if it has replaced them, and the record of a thread's exceptions.
isolate_for_cpp() {
  isolate_bundle "$1" tensorand_ '^_Z(nw|na|dl|da)|^__cxa_get_globals'
  patchelf --clear-symbol-version __cxa_get_globals --clear-symbol-version __cxa_get_globals_fast \
    "$1/lib/libtensorand_stdc++.so.6"
}

# Puts the Python library $2, with all that it loads, in $1/lib, where the SDK looks for it. The
# original is kept in $1/unbundled.
install_python_library() {
  local folder
  folder=$(realpath "$1")
  cmp --silent "$2" "$folder/unbundled/${2##*/}" && return
  rm -rf "${folder:?}"/{lib,unbundled,"bin/${2##*/}"}
  bundle "$folder/unbundled" "$2"
  isolate_for_python "$folder/unbundled"
  mv "$folder/unbundled/lib" "$folder/"
  install -m 755 "$2" "$folder/unbundled/"
}
