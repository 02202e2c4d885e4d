#pragma once

#include "client/python/native/python.h"

namespace tensorand::python {

// Adds can_drop_on(gpu). Where that is ever true, it also adds apply_dropout and
// draw_attention_bits, which take the structs of kernels/backends/cuda/dropout.h as tuples.
int AddGpuDropout(PyObject* module);

}  // namespace tensorand::python
