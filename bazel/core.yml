# What the C library links statically, so that it needs only the C library. ./dev creates it beside
# the toolchain.
channels:
  - conda-forge
dependencies:
  - libabseil-static=20220623.0=cxx17_* # the last that is packaged so
  - libopenssl-static=3.6.4
  - nlohmann_json=3.12.0
