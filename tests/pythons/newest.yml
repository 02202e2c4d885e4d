# The newest Python that the wheel serves.
channels:
  - conda-forge
dependencies:
  - python=3.15.1
