# The toolchain, but for CUDA (bazel/cuda.yml). ./dev creates it in the user's cache, keyed by this
# file's hash.
channels:
  - conda-forge
dependencies:
  # Build
  - bazel=7.7.1
  - gxx=14.4.0
  - pkg-config=0.29.2
  - patchelf=0.19.2
  - lld=22.1.0
  - sysroot_linux-64=2.28 # the oldest glibc that the programs run on
  # Libraries
  - cli11=2.7.2
  - indicators=2.3
  - isa-l=2.32.1
  - libabseil=20260107.1
  - libgrpc=1.78.1
  - libhwy=1.4.0
  - libpq=18.6
  - libprotobuf=6.33.5
  - libsqlite=3.53.4=h0737f62_102 # the build without ICU
  - ocl-icd=2.3.4
  - opencl-headers=2025.06.13
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  # Tests and benchmarks
  - benchmark=1.9.5
  - grpcurl=1.9.3
  - gtest=1.18.0
  - pip=26.2.1
  - postgresql=18.6
  - python=3.12.15
  # Linters, and the compiler for libFuzzer
  - buildifier=8.5.1
  - clang-tools=22.1.0
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - shellcheck=0.11.0
