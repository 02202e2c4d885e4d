// The CPU's uniform_ and normal_ in the releases of PyTorch before 2.13.
#pragma once

#include "kernels/streams/torch/calls.h"

namespace tensorand::frameworks {

// Up to 2.11, halves are computed in their own precision, and a uniform may reach its upper bound.
TorchCall MakeUniformCallOf211(const Uniform& uniform, DType dtype);
TorchCall MakeNormalCallOf211(const Normal& normal, DType dtype, bool noncontiguous);

// In 2.12, normal halves are computed in float32 with the C library's functions.
TorchCall MakeNormalCallOf212(const Normal& normal, DType dtype, bool noncontiguous);

}  // namespace tensorand::frameworks
