// PyTorch's in-place samplers on the CPU, as its AVX2 build computes them.
#pragma once

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/torch/generator.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::frameworks {

using TorchCall = FrameworkCall<TorchGenerator>;

TorchCall MakeTorchCall(const Uniform& uniform, DType dtype);
TorchCall MakeTorchCall(const RandInt& randint, DType dtype);
TorchCall MakeTorchCall(const Normal& normal, DType dtype, bool noncontiguous = false);
TorchCall MakeTorchCall(const Bernoulli& bernoulli, DType dtype);
TorchCall MakeTorchCall(const Exponential& exponential, DType dtype);
TorchCall MakeTorchCall(const Cauchy& cauchy, DType dtype);
TorchCall MakeTorchCall(const Geometric& geometric, DType dtype);
TorchCall MakeTorchCall(const Slope& slope, DType dtype);
TorchCall MakeTorchCall(const Dropout& dropout, DType dtype);
TorchCall MakeTorchCall(const Threshold& threshold, DType dtype);
TorchCall MakeTorchCall(const RawBits& bits, DType dtype);

// The words that each element of a long uniform or normal takes.
int TorchWordsPerElement(DType dtype);

}  // namespace tensorand::frameworks
