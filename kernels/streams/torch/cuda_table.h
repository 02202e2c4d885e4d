// What torch-cuda draws, on the CPU and on a GPU.
#pragma once

#include "kernels/streams/attention/draws.h"
#include "kernels/streams/engines/launch_rows.h"
#include "kernels/streams/torch/cuda_draws.h"
#include "kernels/streams/torch/cuda_permutation.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {

template <typename Backend>
Table TorchCudaTable() {
  return {
      LaunchRow<Backend, Uniform>({kFloatDTypes, kComplexDTypes}, TorchCudaDrawOf, CheckTorchWidth),
      LaunchRow<Backend, RandInt>({DType::kBool, kIntegerDTypes, kFloatDTypes}, TorchCudaDrawOf),
      InEitherArithmetic(
          LaunchRow<Backend, Normal>({kFloatDTypes, kComplexDTypes}, TorchCudaDrawOf)),
      LaunchRow<Backend, Bernoulli>({DType::kBool, kIntegerDTypes, kFloatDTypes}, TorchCudaDrawOf),
      TorchCudaPermutation({kIntegerDTypes, DType::kFloat16, DType::kFloat32, DType::kFloat64}),
      LaunchRow<Backend, Exponential>(kFloatDTypes, TorchCudaDrawOf),
      LaunchRow<Backend, Dropout>({DType::kBool, kFloatDTypes}, TorchCudaDrawOf),
      attention::MaskRow<Backend, FlashAttentionDropout>(),
      attention::MaskRow<Backend, EfficientAttentionDropout>(),
      attention::MaskRow<Backend, CudnnAttentionDropout>(),
      LaunchRow<Backend, Threshold>({DType::kFloat32, DType::kFloat64}, TorchCudaDrawOf),
      LaunchRow<Backend, RawBits>(DType::kInt32, TorchCudaDrawOf),
  };
}

}  // namespace tensorand::frameworks
