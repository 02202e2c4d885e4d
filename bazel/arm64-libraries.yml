# For ./dev arm64: the linux-aarch64 builds of what the Python library loads, and a Python to test in.
channels:
  - conda-forge
dependencies:
  - libabseil=20260107.1
  - libhwy=1.3.0
  - libprotobuf=6.33.5
  - openssl=3.6.5
  - python=3.12.13
