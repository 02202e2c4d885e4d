// Paddle's samplers on the CPU: the distributions of libstdc++ 11 and later, with nothing fused.
#pragma once

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/engines/twister.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::frameworks {

using PaddleCall = FrameworkCall<Twister64>;

// For a complex dtype this makes one part of each element.
PaddleCall MakePaddleCall(const Uniform& uniform, DType dtype);
PaddleCall MakePaddleCall(const RandInt& randint, DType dtype);
PaddleCall MakePaddleCall(const Normal& normal, DType dtype);

}  // namespace tensorand::frameworks
