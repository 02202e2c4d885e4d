# The tests' Python. PyTorch comes from here because PyPI's build brings gigabytes of CUDA libraries.
channels:
  - conda-forge
dependencies:
  - python=3.13.16
  - pytorch-cpu=2.14.1
