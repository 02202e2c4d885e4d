# The oldest Python that the wheel serves, with a PyTorch for it.
channels:
  - conda-forge
dependencies:
  - python=3.10.22
  - pytorch-cpu=2.10.0
