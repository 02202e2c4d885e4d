#pragma once

#include "absl/status/statusor.h"
#include "kernels/streams/native/samplers.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::native {

// Works out the constants of the sampler for a tensor that has passed the common checks, or
// refuses parameters that leave no right answer in the dtype.
absl::StatusOr<Sampler> MakeSampler(const TensorSpec& tensor, const DrawBits& bits);

// The general form of a uniform sampler, for bounds that MakeSampler accepts. T is a float type.
template <typename T>
UniformSampler<T> MakeUniformSampler(const Uniform& uniform);

}  // namespace tensorand::native
