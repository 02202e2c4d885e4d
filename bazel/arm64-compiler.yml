# For ./dev arm64: a cross compiler, and an emulator for what it makes.
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=14.3.0
  - qemu-execve-aarch64=10.2.2
  - sysroot_linux-aarch64=2.28
