// Where the standard library's random module differs from RandomState.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <numbers>
#include <utility>

#include "kernels/streams/numpy/categorical.h"
#include "kernels/streams/numpy/reals.h"
#include "kernels/streams/numpy/shuffles.h"

namespace tensorand::frameworks {

// From 0 to `greatest`: as many bits as greatest + 1 has, drawn again if they are above it. The
// first word is the lowest, and the last gives its top bits.
TENSORAND_INLINE uint64_t PythonUpTo(uint64_t greatest, LegacyEngine& engine) {
  const int bits = greatest == UINT64_MAX ? 65 : static_cast<int>(std::bit_width(greatest + 1));
  while (true) {
    __uint128_t value = 0;
    int filled = 0;
    for (; bits - filled > 32; filled += 32) value |= __uint128_t{engine.NextHalf()} << filled;
    value |= __uint128_t{engine.NextHalf() >> (32 - (bits - filled))} << filled;
    if (value <= greatest) return static_cast<uint64_t>(value);
  }
}

inline void PythonPlaces(uint64_t last, std::span<uint32_t> places, LegacyEngine& engine) {
  for (uint32_t& place : places) place = PythonUpTo(last--, engine);
}

inline void SampleRandrange(LegacyEngine& engine, const Tile& tile) {
  WriteIntegers(tile, [&](uint64_t greatest) { return PythonUpTo(greatest, engine); });
}

// Box and Muller's method, which makes two at a time.
inline void SampleGauss(LegacyEngine& engine, const Tile& tile) {
  const Values normals(tile);
  for (double& normal : normals) {
    if (engine.spare_normal) {
      normal = *std::exchange(engine.spare_normal, std::nullopt);
      continue;
    }
    const auto [sine, cosine] = glibc::SinCos(NextFraction(engine) * (2 * std::numbers::pi));
    const double radius = Sqrt(2 * NextExponential(engine));
    normal = cosine * radius;
    engine.spare_normal = sine * radius;
  }
  WriteShifted<double>(tile, normals);
}

inline void SampleExpovariate(LegacyEngine& engine, const Tile& tile) {
  const Values times(tile);
  FillExponentials(engine, times, Arithmetic::kHardware);
  tile.Write([&](size_t i) { return times[i] / tile.real(0, i); });
}

// Whether a list of all n would be no larger than Python reckons a set of the values to be.
inline bool IsDenseForPython(const Sample& sample, int64_t values) {
  uint64_t slots = values > 5 ? 1 : 0;
  while (slots > 0 && slots / 3 < static_cast<uint64_t>(values)) slots *= 4;
  return static_cast<uint64_t>(sample.n) <= 21 + slots;
}

inline std::unique_ptr<Sequence> OpenPythonSample(const Recipe& recipe, const LegacyEngine& start) {
  const TensorSpec& tensor = recipe.tensor;
  const Sample sample = std::get<Sample>(tensor.distribution);
  const int64_t values = ElementCount(tensor.shape);
  if (IsDenseForPython(sample, values)) {
    return std::make_unique<Shuffled<LegacyEngine, PythonPlaces>>(
        Swaps{sample.n, values, sample.n - values, /*reversed=*/true}, tensor.dtype, start);
  }
  const auto make = [sample](LegacyEngine& engine, uint64_t /*first*/, std::span<int64_t> row,
                             Pacer& pacer) -> absl::Status {
    Taken taken(row.size());
    for (size_t found = 0; found < row.size();) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      row[found] = static_cast<int64_t>(PythonUpTo(sample.n - 1, engine));
      found += static_cast<size_t>(taken.Add(row[found]));
    }
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<LegacyEngine, int64_t>>(tensor.dtype, values, start, make);
}

inline std::unique_ptr<Sequence> OpenChoices(const Recipe& recipe, const LegacyEngine& engine) {
  return OpenWithReplacement(recipe.tensor, engine, Scaled::kFraction);
}

inline absl::Status CheckChoices(const Categorical& categorical, DType dtype) {
  if (categorical.replace) return CheckWeight(categorical, dtype);
  return InvalidField("replace", "Python's random module takes weights only with replacement");
}

}  // namespace tensorand::frameworks
