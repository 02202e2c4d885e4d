// What the streams of one framework accept, and how they read their parameters.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "absl/status/status.h"
#include "kernels/dispatch/stream.h"
#include "kernels/frameworks/samplers.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPaddleRelease = "3.3";
inline constexpr std::array kPaddleIntegerDTypes = {DType::kInt32, DType::kInt64};

// The scalars in one element.
inline uint64_t PartsOf(DType dtype) { return IsComplex(dtype) ? 2 : 1; }

// How many integers there are to choose from; 0 stands for 2^64.
inline uint64_t RangeOf(const RandInt& randint) {
  return absl::Int128Low64(randint.high - randint.low);
}

// For the draws that have only one way to be computed.
absl::Status CheckPortable(const Recipe& recipe);

// Makes `recipe` begin at a framework's per-call seed, which is a C int.
absl::Status UseOpSeed(int64_t op_seed, Recipe& recipe);
absl::Status CheckOpSeeded(const Recipe& recipe);

// Paddle's op seed 0 means the generator.
absl::Status ResolvePaddleOpSeed(const PlanOptions& options, Recipe& recipe);

// Paddle passes real parameters as float and integer ones as int, whatever the dtype.
absl::Status CheckPaddle(const Recipe& recipe);
absl::Status CheckIntBounds(const RandInt& randint, std::string_view framework);

// The standard deviation of each scalar, as each framework rounds it.
float PaddleScalarStd(const Normal& normal, DType dtype);
double TorchScalarStd(const Normal& normal, DType dtype);

absl::Status CheckTorchWidth(const Uniform& uniform, DType dtype);

// PyTorch takes two words for an integer from a range as large as this.
inline bool TorchJoinsWords(const RandInt& randint) {
  return randint.high - randint.low >= int64_t{1} << 28;
}

// Returns visitor(U{}) for the unsigned integer U that is as wide as a real dtype.
template <typename Visitor>
auto VisitWidth(DType dtype, const Visitor& visitor) {
  const int64_t size = SizeOf(dtype);
  if (size == 1) return visitor(uint8_t{});
  if (size == 2) return visitor(uint16_t{});
  if (size == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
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
