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
absl::Status VisitSampler(const TensorSpec& tensor, const DrawBits& bits, const Use& use,
                          bool only_checks = false) {
  const SampledTensor sampled{tensor.dtype, static_cast<uint64_t>(ElementCount(tensor.shape)), bits,
                              !tensor.operands.empty(), only_checks};
  const auto choose = [&]<typename D>([[maybe_unused]] const D& chosen) -> absl::Status {
    if constexpr (HasSampler<D>) {
      return ChooseSampler(chosen, sampled, use);
    } else {
      std::abort();  // The common checks refuse it.
    }
  };
  return std::visit(choose, tensor.distribution);
}

// Word samplers and position samplers, which are compiled apart from the others.
template <typename S>
concept PlainSampler = !ElementSampler<S> && !RowSampler<S>;

// For a valid recipe: make(sampler), or null if `make` does not take its sampler.
template <typename Make>
std::unique_ptr<Kernel> MakeSamplerKernel(const Recipe& recipe, const Make& make) {
  std::unique_ptr<Kernel> kernel;
  const auto use = [&]<typename S>([[maybe_unused]] const S& sampler) {
    if constexpr (std::is_invocable_v<Make, S>) kernel = make(sampler);
    return absl::OkStatus();
  };
  if (!VisitSampler(recipe.tensor, BitsOf(recipe), use).ok()) std::abort();
  return kernel;
}

// Makes a SamplerKernel<S>(sampler, bits, parts) for a plain sampler.
template <template <typename> typename SamplerKernel>
struct PlainKernelMaker {
  const Recipe& recipe;

  template <PlainSampler S>
  std::unique_ptr<Kernel> operator()(const S& sampler) const {
    return std::make_unique<SamplerKernel<S>>(sampler, BitsOf(recipe),
                                              PartsOf(recipe.tensor.dtype));
  }
};

}  // namespace tensorand::native
