// Paddle's samplers on the CPU: the distributions of libstdc++ 11 and later, with nothing fused.
#pragma once

#include <memory>

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/engines/twister.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::frameworks {

using PaddleCall = FrameworkCall<Twister64>;

// For a complex dtype this makes one part of each element.
PaddleCall MakePaddleCall(const Uniform& uniform, DType dtype);
PaddleCall MakePaddleCall(const RandInt& randint, DType dtype);
PaddleCall MakePaddleCall(const Normal& normal, DType dtype);
PaddleCall MakePaddleCall(const TruncatedNormal& normal, DType dtype);
PaddleCall MakePaddleCall(const Exponential& exponential, DType dtype);
PaddleCall MakePaddleCall(const Dropout& dropout, DType dtype);

// Its `p` may be a tensor, which must outlive the sequence.
std::unique_ptr<Sequence> OpenPaddleBernoulli(const TensorSpec& tensor, const Twister64& engine);

}  // namespace tensorand::frameworks
