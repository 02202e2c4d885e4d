{
  global: TensorandPython*; PyInit__kernels;
  local: *;
};
