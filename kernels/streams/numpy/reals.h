// The samplers that are a few steps from NumPy's standard values, and so are vectorised. Nothing is
// fused, as in its x86-64 builds.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/streams/numpy/standard.h"
#include "kernels/streams/numpy/tile.h"

namespace tensorand::frameworks {

// Calls visit(Real{}) for the precision in which NumPy makes a draw that has a `dtype` argument.
template <typename Engine, typename Visitor>
void InOwnPrecision(const Tile& tile, const Visitor& visit) {
  if constexpr (!kIsLegacy<Engine>) {
    if (tile.dtype() == DType::kFloat32) return visit(float{});
  }
  visit(double{});
}

// Room for a value for each element of a tile.
template <typename Real = double>
class Values : public std::span<Real> {
 public:
  explicit Values(const Tile& tile) { std::span<Real>::operator=({room_.data(), tile.size()}); }
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

 private:
  alignas(64) TileOf<Real> room_;
};

// With the first two parameters for the shift and the scale.
template <typename Real>
void WriteShifted(const Tile& tile, std::span<Real> standard) {
  tile.Write([&](size_t i) {
    return static_cast<Real>(tile.real(0, i)) + static_cast<Real>(tile.real(1, i)) * standard[i];
  });
}

// A zero is drawn again.
template <typename Engine>
void FillPositiveFractions(Engine& engine, std::span<double> out) {
  while (!out.empty()) {
    FillFractions(engine, out);
    out = std::ranges::remove(out, 0.0);
  }
}

template <typename Engine>
void SampleUniforms(Engine& engine, const Tile& tile) {
  InOwnPrecision<Engine>(tile, [&]<typename Real>(Real) {
    const Values<Real> fractions(tile);
    FillFractions(engine, fractions);
    tile.Write([&](size_t i) {
      const double low = tile.real(0, i);
      return static_cast<Real>(low) + static_cast<Real>(tile.real(1, i) - low) * fractions[i];
    });
  });
}

// Bernoulli's ones are the fractions below p, and dropout's are the others.
template <typename Engine, bool kBelow>
void SampleMask(Engine& engine, const Tile& tile) {
  const Values fractions(tile);
  FillFractions(engine, fractions);
  tile.Write([&](size_t i) { return int64_t{(fractions[i] < tile.real(0, i)) == kBelow}; });
}

template <typename Engine>
void SampleNormals(Engine& engine, const Tile& tile) {
  InOwnPrecision<Engine>(tile, [&]<typename Real>(Real) {
    const Values<Real> normals(tile);
    FillNormals(engine, std::span<Real>(normals), tile.arithmetic());
    WriteShifted<Real>(tile, normals);
  });
}

template <typename Engine>
void SampleExponentials(Engine& engine, const Tile& tile) {
  InOwnPrecision<Engine>(tile, [&]<typename Real>(Real) {
    const Values<Real> times(tile);
    FillExponentials(engine, std::span<Real>(times), tile.arithmetic());
    tile.Write([&](size_t i) { return static_cast<Real>(1 / tile.real(0, i)) * times[i]; });
  });
}

template <typename Engine>
void SampleLogNormals(Engine& engine, const Tile& tile) {
  const Values values(tile);
  FillNormals(engine, std::span<double>(values), Arithmetic::kHardware);
  for (size_t i = 0; i < tile.size(); ++i)
    values[i] = tile.real(0, i) + tile.real(1, i) * values[i];
  glibc::Exps(values);
  tile.Store(values.data());
}

template <typename Engine>
void SampleCauchys(Engine& engine, const Tile& tile) {
  const Values ratios(tile);
  std::array<double, 2 * kLongestTile> normals;
  for (const size_t half : {size_t{0}, tile.size()}) {
    FillNormals(engine, std::span(&normals[half], tile.size()), Arithmetic::kHardware);
  }
  for (size_t i = 0; i < tile.size(); ++i) ratios[i] = normals[2 * i] / normals[2 * i + 1];
  WriteShifted<double>(tile, ratios);
}

template <typename Engine>
void SampleGumbels(Engine& engine, const Tile& tile) {
  const Values values(tile);
  FillPositiveFractions(engine, values);
  for (double& value : values) value = 1 - value;
  for (int twice = 0; twice < 2; ++twice) {
    glibc::Logs(values);
    for (double& value : values) value = -value;
  }
  WriteShifted<double>(tile, values);
}

template <typename Engine>
void SampleLaplaces(Engine& engine, const Tile& tile) {
  const Values fractions(tile);
  const Values values(tile);
  FillPositiveFractions(engine, fractions);
  for (size_t i = 0; i < tile.size(); ++i) {
    const double u = fractions[i];
    values[i] = u >= 0.5 ? 2 - u - u : u + u;
  }
  glibc::Logs(values);
  for (size_t i = 0; i < tile.size(); ++i) values[i] = fractions[i] >= 0.5 ? -values[i] : values[i];
  WriteShifted<double>(tile, values);
}

// The quantile of each fraction, as in SciPy's truncnorm.
void WriteTruncatedNormals(std::span<const double> fractions, const Tile& tile);

template <typename Engine>
void SampleTruncatedNormals(Engine& engine, const Tile& tile) {
  const Values fractions(tile);
  FillFractions(engine, fractions);
  WriteTruncatedNormals(fractions, tile);
}

}  // namespace tensorand::frameworks
