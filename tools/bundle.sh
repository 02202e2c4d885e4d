# shellcheck shell=bash
# Makes binaries independent of the build environment. Sourced by ./dev.

# Copies the programs among $2... into $1/bin. The shared libraries among them, and every library
# of the environment that any of them loads, go into $1/lib, and those libraries' licences into $1.
bundle() {
  local folder=$1 file copy loaded
  shift
  mkdir -p "$folder/bin" "$folder/lib"
  for file in "$@"; do
    copy=$folder/bin/${file##*/}
    [[ $file == *.so ]] && copy=$folder/lib/${file##*/}
    install -s -m 755 "$file" "$copy"
    # shellcheck disable=SC2016 # the loader expands $ORIGIN
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$copy"
  done
  mapfile -t loaded < <(libraries_in "$TENSORAND_ENV" "$@")
  install -s -m 755 "${loaded[@]}" "$folder/lib/"
  loaded=("${loaded[@]##*/}")
  run_tool relocate "$TENSORAND_ENV" "${loaded[@]/#/"$folder/lib/"}"
  run_tool notices print "$TENSORAND_ENV" "$TENSORAND_CORE_ENV" ${TENSORAND_CUDA_ENV:+"$TENSORAND_CUDA_ENV"} \
    <<<"${loaded[*]}" >"$folder/THIRD_PARTY_NOTICES.txt"
}

# Prints the paths of the libraries under the folder $1 that the binaries $2... load.
libraries_in() {
  local folder=$1 path
  shift
  ldd "$@" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u | while read -r path; do
    if [[ $path == "$folder"/* ]]; then echo "$path"; fi
  done
}
