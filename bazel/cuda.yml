# The CUDA toolkit, which TENSORAND_CUDA=off leaves out. Release 12 runs on drivers from 525 on,
# and is the last that compiles for the V100.
channels:
  - conda-forge
dependencies:
  - cuda-cudart-static=12.9.79
  - cuda-nvcc-impl=12.9.86
  # The differential test compares with cuRAND.
  - libcurand-dev=10.3.10.19
