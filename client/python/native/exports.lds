{
  global: PyInit__kernels;
  local: *;
};
