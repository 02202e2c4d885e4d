// What torch-cuda draws, on the CPU and on a GPU.
#pragma once

#include "kernels/streams/attention/draws.h"
#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/torch/binomial.h"
#include "kernels/streams/torch/cuda_draws.h"
#include "kernels/streams/torch/cuda_permutation.h"
#include "kernels/streams/torch/gamma.h"
#include "kernels/streams/torch/poisson.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {

inline absl::Status CheckTorchCudaBinomial(const Recipe& recipe) {
  const auto n = static_cast<double>(std::get<Binomial>(recipe.tensor.distribution).n);
  TENSORAND_RETURN_IF_ERROR(CheckFinite("n", n, recipe.tensor.dtype));
  return CheckOneLaunch(recipe);
}

using ExponentialDraw = TorchCudaDraw (*)(const Exponential&, const Recipe&);

// Releases differ only in their exponential.
template <typename Backend>
Table TorchCudaTable(ExponentialDraw exponential) {
  return {
      LaunchRow<Backend, Uniform>({kFloatDTypes, kComplexDTypes}, TorchCudaDrawOf, CheckTorchWidth),
      LaunchRow<Backend, RandInt>({DType::kBool, kIntegerDTypes, kFloatDTypes}, TorchCudaDrawOf),
      InEitherArithmetic(
          LaunchRow<Backend, Normal>({kFloatDTypes, kComplexDTypes}, TorchCudaDrawOf)),
      LaunchRow<Backend, Bernoulli>({DType::kBool, kIntegerDTypes, kFloatDTypes}, TorchCudaDrawOf),
      ShuffleRow<Backend>({kIntegerDTypes, DType::kFloat16, DType::kFloat32, DType::kFloat64},
                          TorchShuffleOf),
      LaunchRow<Backend, Exponential>(kFloatDTypes, exponential),
      LaunchRow<Backend, Dropout>({DType::kBool, kFloatDTypes}, TorchCudaDrawOf),
      attention::MaskRow<Backend, FlashAttentionDropout>(),
      attention::MaskRow<Backend, EfficientAttentionDropout>(),
      attention::MaskRow<Backend, CudnnAttentionDropout>(),
      LaunchRow<Backend, Threshold>({DType::kFloat32, DType::kFloat64}, TorchCudaDrawOf),
      LaunchRow<Backend, RawBits>(DType::kInt32, TorchCudaDrawOf),
      LaunchRow<Backend, LogNormal>(kFloatDTypes, TorchCudaDrawOf),
      LaunchRow<Backend, Cauchy>(kFloatDTypes, TorchCudaDrawOf, CheckTorchCauchy),
      LaunchRow<Backend, Geometric>({kIntegerDTypes, kFloatDTypes}, TorchCudaDrawOf,
                                    CheckTorchCudaGeometric),
      LaunchRow<Backend, Slope>(kFloatDTypes, TorchCudaDrawOf, CheckOneLaunch),
      ThreadRow<Backend, TorchGamma, Float16, BFloat16, float, double>({.words = 12},
                                                                       CheckOneLaunch),
      ThreadRow<Backend, TorchCudaPoisson, int64_t>({.words = 20}, CheckOneLaunch),
      ThreadRow<Backend, TorchBinomial, Float16, BFloat16, float, double>(
          {.words = 44, .turns = 8, .block_threads = 128}, CheckTorchCudaBinomial),
  };
}

}  // namespace tensorand::frameworks
