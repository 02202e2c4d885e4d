# shellcheck shell=bash
# Creates and enters the toolchain and the Python environments. Sourced by ./dev.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensorand

die() {
  echo "dev: $*" >&2
  exit 1
}

hash_of() { cat "$@" | sha256sum | cut -c1-12; }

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
    "$@" >&2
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

enter_toolchain() {
  TENSORAND_ENV=$cache/env-$(hash_of environment.yml)
  create_once "$TENSORAND_ENV" create_conda "$TENSORAND_ENV" environment.yml
  export TENSORAND_ENV CONDA_PREFIX=$TENSORAND_ENV PATH=$TENSORAND_ENV/bin:$PATH
  export CC=$TENSORAND_ENV/bin/gcc JAVA_HOME=$TENSORAND_ENV/lib/jvm
  TENSORAND_CUDA_ENV=$cache/cuda-$(hash_of bazel/cuda.yml)
  export TENSORAND_CUDA_ENV
  create_once "$TENSORAND_CUDA_ENV" create_conda "$TENSORAND_CUDA_ENV" bazel/cuda.yml
}

create_python() {
  "$TENSORAND_ENV/bin/python" -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
}

# Puts first on PATH a virtual environment that holds the requirements file $1.
enter_python() {
  local folder
  folder=$cache/python-$(hash_of environment.yml "$1")
  create_once "$folder" create_python "$folder" "$1"
  export PATH=$folder/bin:$PATH
}

# The stubs are generated into the Python package, where its own build also puts them.
generate_stubs() {
  local stamp=client/python/tensorand/v1/service_pb2_grpc.py
  [[ $stamp -nt proto/tensorand/v1/service.proto && $stamp -nt proto/tensorand/v1/tensor.proto ]] &&
    return
  mkdir -p client/python
  python -m grpc_tools.protoc -Iproto --{python,pyi,grpc_python}_out=client/python \
    proto/tensorand/v1/*.proto
}

enter_tests() {
  local services
  services=$cache/services-$(hash_of tests/environment.yml)
  create_once "$services" create_conda "$services" tests/environment.yml
  export PATH=$PATH:$services/bin OCL_ICD_VENDORS=$services/etc/OpenCL/vendors
  enter_python tests/requirements.txt
  generate_stubs
  export PYTHONPATH=$PWD/client/python
}

enter_peers() {
  enter_tests
  enter_python bench/requirements.txt
}
