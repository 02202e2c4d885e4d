# A Python that the kernels must refuse.
channels:
  - conda-forge
dependencies:
  - python=3.14.7=*_cp314t
