# shellcheck shell=bash
# Creates and enters the toolchain and the Python environments. Sourced by ./dev.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensorand

die() {
  echo "dev: $*" >&2
  exit 1
}

hash_of() { cat "$@" | sha256sum | cut -c1-12; }

version() { sed -n 's/.*kVersion = "\(.*\)";/\1/p' kernels/base/version.h; }

# Runs the rest of the arguments once to fill the folder $1, even if several shells ask at once.
create_once() {
  local folder=$1
  shift
  [[ -e $folder/.complete ]] && return
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $folder/.complete ]] && exit
    echo "dev: creating $folder" >&2
    rm -rf "$folder"
    "$@" >&2 9>&-
    touch "$folder/.complete"
  ) 9>"$folder.lock"
}

# Fills the folder $1 with the packages of the file $2.
create_conda() {
  local tool
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  [[ -n $tool ]] || die "micromamba, mamba or conda must be on PATH; see" \
    "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  # Packages are chosen for the oldest machine that we support, not for this one.
  CONDA_OVERRIDE_CUDA='' CONDA_OVERRIDE_GLIBC=2.28 "$tool" env create --yes --quiet --prefix "$1" --file "$2"
}

# Sets the variable $1 to a folder, whose name begins with $2, that holds the conda file $3.
provide_conda() {
  local folder
  folder=$cache/$2-$(hash_of "$3")
  create_once "$folder" create_conda "$folder" "$3"
  printf -v "$1" %s "$folder"
}

# Runs tools/$1.py with the toolchain's Python.
run_tool() { "$TENSORAND_ENV/bin/python" -I "tools/$1.py" "${@:2}"; }

keep_licenses() { create_once "$1/licenses" run_tool notices keep "$1"; }

# Bazel takes its own files for damaged unless they are dated nine years ahead, and conda loses those
# dates when it has to copy a package rather than link it.
date_bazel_ahead() {
  find "$1/share/bazel/install" -type f ! -newermt '+114 months' -exec touch -m -d '+10 years' {} +
}

enter_toolchain() {
  provide_conda TENSORAND_ENV env environment.yml
  date_bazel_ahead "$TENSORAND_ENV"
  keep_licenses "$TENSORAND_ENV"
  provide_conda TENSORAND_CORE_ENV core bazel/core.yml
  keep_licenses "$TENSORAND_CORE_ENV"
  provide_conda TENSORAND_BINDING_ENV binding bazel/binding.yml
  export TENSORAND_BINDING_ENV
  export TENSORAND_ENV TENSORAND_CORE_ENV CONDA_PREFIX=$TENSORAND_ENV PATH=$TENSORAND_ENV/bin:$PATH
  export CC=$TENSORAND_ENV/bin/gcc JAVA_HOME=$TENSORAND_ENV/lib/jvm
  unset TENSORAND_CUDA_ENV
  case ${TENSORAND_CUDA:-on} in
  on)
    provide_conda TENSORAND_CUDA_ENV cuda bazel/cuda.yml
    keep_licenses "$TENSORAND_CUDA_ENV"
    export TENSORAND_CUDA_ENV
    ;;
  off) ;;
  *) die "TENSORAND_CUDA is '$TENSORAND_CUDA'; it must be on or off" ;;
  esac
}

create_python() {
  "$2/bin/python" -m venv "${@:4}" "$1"
  "$1/bin/pip" install --quiet --requirement "$3"
}

# Puts first on PATH a virtual environment over the Python of the conda environment $1, with the
# requirements file $2. Further arguments go to `venv`.
enter_python() {
  local folder
  folder=$cache/python-$(hash_of - "$2" <<<"${1##*/}")
  create_once "$folder" create_python "$folder" "$@"
  export PATH=$folder/bin:$PATH
}

# The version and the stubs are written into the Python package, where its own build also puts them.
generate_stubs() {
  local line file=client/python/tensorand/_version.py
  line="__version__ = \"$(version)\""
  grep -qsxF "$line" "$file" || echo "$line" >"$file" # Another command may be importing it.
  local stamp=client/python/tensorand/v1/service_pb2_grpc.py
  [[ $stamp -nt proto/tensorand/v1/service.proto && $stamp -nt proto/tensorand/v1/tensor.proto ]] &&
    return
  mkdir -p client/python
  python -m grpc_tools.protoc -Iproto --{python,pyi,grpc_python}_out=client/python \
    proto/tensorand/v1/*.proto
}

# Exports the variable $1 as a folder that holds the Python packages that follow, and no others.
provide_package() {
  local folder
  folder=$cache/$(IFS=+ && echo "${*:2}")
  create_once "$folder" python -m pip install --quiet --no-deps --target "$folder" "${@:2}"
  export "$1=$folder"
}

enter_tests() {
  local services torch
  provide_conda services services tests/environment.yml
  provide_conda torch torch tests/python.yml
  export PATH=$PATH:$services/bin OCL_ICD_VENDORS=$services/etc/OpenCL/vendors
  provide_conda TENSORAND_OLDEST_PYTHON oldest tests/pythons/oldest.yml
  provide_conda TENSORAND_NEWEST_PYTHON newest tests/pythons/newest.yml
  provide_conda TENSORAND_FREE_THREADED_PYTHON free-threaded tests/pythons/free-threaded.yml
  export TENSORAND_{OLDEST,NEWEST,FREE_THREADED}_PYTHON
  enter_python "$torch" tests/requirements.txt --system-site-packages
  # Apart from the rest, because its compiled operators need a PyTorch with CUDA, and other
  # libraries import it wherever they find it.
  provide_package TENSORAND_TORCHVISION torchvision==0.29.2
  # Likewise apart: without a GPU, only the test that interprets our Triton kernels wants it.
  provide_package TENSORAND_TRITON triton==3.8.0
  # Likewise, because it asks for an opt_einsum that is too old for the others.
  provide_package TENSORAND_PADDLE paddlepaddle==3.3.1 httpx==0.29.0 httpcore==1.0.9
  generate_stubs
  export PYTHONPATH=$PWD/client/python:$TENSORAND_PADDLE
  [[ ! -v TENSORAND_TORCH ]] || enter_torch "$TENSORAND_TORCH"
}

# Puts one of PyPI's builds, which are for CUDA, before the tests' PyTorch: the very one that was
# recorded on real cards, or the newest that we serve.
enter_torch() {
  local torch vision
  case $1 in
  recorded) torch=torch==2.11.0 vision=torchvision==0.26.0 ;;
  newest) torch=torch==2.16.0 vision=torchvision==0.29.2 ;;
  *) die "TENSORAND_TORCH is '$1'; it must be recorded or newest" ;;
  esac
  create_once "$cache/$torch" python -m pip install --quiet --no-cache-dir --no-warn-conflicts \
    --target "$cache/$torch" "$torch"
  provide_package TENSORAND_TORCHVISION "$vision"
  export TENSORAND_TRITON=$cache/$torch PYTHONPATH=$PYTHONPATH:$cache/$torch
  # It would load the system's C++ library, which is too old for conda's packages and compiler.
  export LD_PRELOAD=$TENSORAND_ENV/lib/libstdc++.so.6
}

enter_peers() {
  enter_tests
  PYTHONPATH=${PYTHONPATH/:$TENSORAND_PADDLE/} # That one is built for another Python.
  enter_python "$TENSORAND_ENV" bench/requirements.txt
}
