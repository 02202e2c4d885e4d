#!/usr/bin/env bash
# usage: self_contained.sh COMPILER OUT.so OUT.a EXPORTED.a [ARCHIVES AND FLAGS]
# Joins it all into one object whose only global symbols are ours, so that neither library can clash
# with a program's own libstdc++, Abseil or Highway.
set -euo pipefail
compiler=$1 shared=$2 static=$3 exported=$4
shift 4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tool() { "$("$compiler" -print-prog-name="$1")" "${@:2}"; }
object=$scratch/tensorand_core.o

tool nm --defined-only --extern-only "$exported" | awk '$3 ~ /^tensorand_/ { print $3 }' >"$scratch/kept"
mapfile -t roots < <(sed 's/^/-Wl,--undefined=/' "$scratch/kept")
"$compiler" -r -nostdlib -fuse-ld=bfd -o "$object" "${roots[@]}" \
  -Wl,--gc-sections,--force-group-allocation,-d \
  -Wl,--start-group "$exported" "$@" -l:libstdc++.a -l:libgcc_eh.a -l:libgcc.a -Wl,--end-group
# libstdc++ refers to pthreads weakly, and a fully static program would then call null pointers.
# One plain reference to each function makes them all strong.
tool nm --undefined-only "$object" |
  awk '$2 ~ /^(pthread_|sched_)/ { printf "void %s(void); void (*needs_%s)(void) = %s;\n", $2, $2, $2 }' |
  "$compiler" -c -fPIC -fno-builtin -x c -o "$scratch/threads.o" -
mv "$object" "$scratch/weak.o"
"$compiler" -r -nostdlib -fuse-ld=bfd -o "$object" "$scratch/weak.o" "$scratch/threads.o"
# A unique symbol must become weak before it can become local.
tool nm --defined-only "$object" | awk '$2 == "u" { print $3 }' >"$scratch/unique"
tool objcopy --weaken-symbols="$scratch/unique" "$object"
tool objcopy --keep-global-symbols="$scratch/kept" --strip-unneeded "$object"

tool ar crsD "$static" "$object"
# Its threads outlive a dlclose. Many of its templates compile to the same code, which lld folds.
"$compiler" -shared -s -o "$shared" "$object" -Wl,-soname,"${shared##*/}",-z,nodelete,-z,defs \
  -B"$TENSORAND_ENV/bin" -fuse-ld=lld -Wl,--icf=all,--gc-sections -static-libgcc -pthread -lm
