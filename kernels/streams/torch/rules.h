// What PyTorch's streams accept, and how they read their parameters.
#pragma once

#include <cstdint>
#include <numbers>
#include <type_traits>

#include "absl/status/status.h"
#include "kernels/streams/engines/rules.h"
#include "kernels/streams/engines/samplers.h"

namespace tensorand::frameworks {

// The standard deviation of each scalar.
inline double TorchScalarStd(const Normal& normal, DType dtype) {
  return IsComplex(dtype) ? normal.std / std::numbers::sqrt2 : normal.std;
}

inline absl::Status CheckTorchWidth(const Uniform& uniform, DType dtype) {
  if (uniform.high - uniform.low > LargestFinite(dtype)) return TooWide(uniform, dtype);
  return CheckFloatWidth(uniform, dtype);
}

inline absl::Status CheckTorchCauchy(const Cauchy& cauchy, DType dtype) {
  return CheckFinite("scale", cauchy.scale, dtype);
}

inline absl::Status CheckTorchGeometric(const Geometric& geometric, DType /*dtype*/) {
  return geometric.p < 1 ? absl::OkStatus() : InvalidField("p", "must be below 1 in PyTorch");
}

// PyTorch takes two words for an integer from a range as large as this.
inline bool TorchJoinsWords(const RandInt& randint) {
  return randint.high - randint.low >= int64_t{1} << 28;
}

// Returns visitor(sampler) for the sampler of PyTorch's integers.
template <typename Visitor>
auto VisitTorchRandInt(const RandInt& randint, DType dtype, const Visitor& visitor) {
  const uint64_t range = RangeOf(randint);
  const auto make = [&]<typename T>(T) {
    if constexpr (sizeof(T) == 8 || std::is_same_v<T, uint32_t>) {
      // Over the whole of int64, PyTorch takes the bits as they are.
      const int64_t low = range == 0 ? 0 : randint.low;
      if (TorchJoinsWords(randint)) return visitor(ModuloSampler<T, uint64_t>(low, range));
    }
    return visitor(ModuloSampler<T, uint32_t>(randint.low, static_cast<uint32_t>(range)));
  };
  return IsFloat(dtype) ? VisitFloatDType(dtype, make) : VisitWidth(dtype, make);
}

}  // namespace tensorand::frameworks
