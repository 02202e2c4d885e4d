# shellcheck shell=bash
# Makes binaries independent of the build environment. Sourced by ./dev.

# The environment whose libraries the binaries load. A cross build has another.
runtime_environment() { echo "${TENSORAND_TARGET_ENV:-$TENSORAND_ENV}"; }

# That the binaries are for, as in x86_64.
machine() { "$CC" -dumpmachine | cut -d- -f1; }

install_stripped() { install -m 755 --strip --strip-program="$("$CC" -print-prog-name=strip)" "$@"; }

# Copies the programs among $2... into $1/bin. The shared libraries among them, and every library
# of the environment that any of them loads, go into $1/lib, and those libraries' licences into $1.
bundle() {
  local folder=$1 runtime file copy loaded
  shift
  runtime=$(runtime_environment)
  mkdir -p "$folder/bin" "$folder/lib"
  for file in "$@"; do
    copy=$folder/bin/${file##*/}
    [[ $file == *.so ]] && copy=$folder/lib/${file##*/}
    install_stripped "$file" "$copy"
    # shellcheck disable=SC2016 # the loader expands $ORIGIN
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$copy"
  done
  mapfile -t loaded < <(libraries_in "$runtime/lib" "$@")
  install_stripped "${loaded[@]/#/"$runtime/lib/"}" "$folder/lib/"
  run_tool relocate "$runtime" "${loaded[@]/#/"$folder/lib/"}"
  print_notices "${loaded[@]}" >"$folder/THIRD_PARTY_NOTICES.txt"
}

# Prints the licences of the libraries $@, and of the code that is compiled in.
print_notices() {
  run_tool notices print "$(runtime_environment)" "$TENSORAND_CORE_ENV" "$TENSORAND_BINDING_ENV" \
    ${TENSORAND_CUDA_ENV:+"$TENSORAND_CUDA_ENV"} <<<"$*"
}

# Prints the names of the libraries in the folder $1 that the binaries $2... load, even through others.
libraries_in() {
  local folder=$1 name
  local -A found=()
  shift
  while (($#)); do
    for name in $(patchelf --print-needed "$1"); do
      [[ -e $folder/$name && ! ${found[$name]:-} ]] || continue
      found[$name]=1
      set -- "$@" "$folder/$name"
    done
    shift
  done
  printf '%s\n' "${!found[@]}" | sort
}
