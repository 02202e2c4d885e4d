#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <variant>

#include "absl/status/status.h"
#include "kernels/dispatch/kernel.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::native {

inline DrawBits BitsOf(const Recipe& recipe) {
  return {PhiloxKey(recipe.start.seed), recipe.start.position.offset};
}

// Returns use(sampler) for a tensor that has passed the common checks, or refuses parameters that
// leave no right answer in the dtype.
template <typename Use>
absl::Status VisitSampler(const TensorSpec& tensor, const DrawBits& bits, const Use& use) {
  const SampledTensor sampled{tensor.dtype, static_cast<uint64_t>(ElementCount(tensor.shape)),
                              bits};
  return std::visit([&](const auto& chosen) { return ChooseSampler(chosen, sampled, use); },
                    tensor.distribution);
}

// A SamplerKernel<S>(sampler, bits, parts) for a valid recipe.
template <template <typename> typename SamplerKernel>
std::unique_ptr<Kernel> MakeSamplerKernel(const Recipe& recipe) {
  const DrawBits bits = BitsOf(recipe);
  std::unique_ptr<Kernel> kernel;
  const absl::Status status = VisitSampler(recipe.tensor, bits, [&]<typename S>(const S& sampler) {
    kernel = std::make_unique<SamplerKernel<S>>(sampler, bits, PartsOf(recipe.tensor.dtype));
    return absl::OkStatus();
  });
  if (!status.ok()) std::abort();
  return kernel;
}

}  // namespace tensorand::native
