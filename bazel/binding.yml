# The headers that the Python binding is compiled with: those of the oldest Python that it serves,
# and nanobind's. ./dev creates it beside the toolchain.
channels:
  - conda-forge
dependencies:
  - python=3.10.22
  - pip=26.2.1
  - pip:
      - nanobind==3.1.0
