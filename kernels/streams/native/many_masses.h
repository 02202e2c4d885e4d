#pragma once

#include <span>
#include <vector>

#include "kernels/distributions/truncated_normal.h"

namespace tensorand::native {

// MassesAt of each, to the last bit. The searches run side by side, and skip their sure steps.
std::vector<Masses> MassesAtEach(std::span<const double> zs);

// The samplers of each, by way of that.
template <typename T>
std::vector<TruncatedNormalSamplers<T>> SamplersOfEach(std::span<const TruncatedNormal> normals,
                                                       const FloatFormat& format) {
  std::vector<Truncation> cuts;
  std::vector<double> ends;
  cuts.reserve(normals.size());
  ends.reserve(2 * normals.size());
  for (const TruncatedNormal& normal : normals) {
    const Truncation& cut = cuts.emplace_back(normal, format);
    ends.push_back(Abs(cut.a));
    ends.push_back(Abs(cut.b));
  }
  const std::vector<Masses> masses = MassesAtEach(ends);
  std::vector<TruncatedNormalSamplers<T>> samplers;
  samplers.reserve(normals.size());
  for (size_t i = 0; i < normals.size(); ++i) {
    samplers.emplace_back(normals[i], cuts[i], masses[2 * i], masses[2 * i + 1]);
  }
  return samplers;
}

}  // namespace tensorand::native
