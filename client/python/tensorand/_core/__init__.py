"""Values, errors and the kernels: what every other part of the package builds on."""
