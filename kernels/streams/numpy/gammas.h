// NumPy's gamma, and the beta and Dirichlet that it makes from gammas.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/streams/numpy/reals.h"

namespace tensorand::frameworks {

template <typename Real = double>
class StandardGamma {
 public:
  explicit StandardGamma(double concentration) : shape_(static_cast<Real>(concentration)) {
    if (shape_ > 1) spread_ = 1 / Sqrt(9 * (shape_ - Real{1} / 3));
  }

  template <typename Engine>
  Real operator()(Engine& engine) const {
    if (shape_ > 1) return AboveOne(engine);
    if (shape_ == 1) return NextExponential<Real>(engine);
    return shape_ == 0 ? 0 : BelowOne(engine);
  }

 private:
  // Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
  template <typename Engine>
  Real AboveOne(Engine& engine) const {
    const Real mode = shape_ - Real{1} / 3;
    while (true) {
      const Real x = NextNormal<Real>(engine);
      const Real root = 1 + spread_ * x;
      if (root <= 0) continue;
      const Real cube = root * root * root;
      const Real u = NextFraction<Real>(engine);
      if (u < 1 - static_cast<Real>(0.0331) * (x * x) * (x * x) ||
          glibc::Log(u) < x / 2 * x + mode * (1 - cube + glibc::Log(cube))) {
        return mode * cube;
      }
    }
  }

  // Rejection from a power of a uniform, with an exponential tail.
  template <typename Engine>
  Real BelowOne(Engine& engine) const {
    while (true) {
      const Real u = NextFraction<Real>(engine);
      const Real time = NextExponential<Real>(engine);
      const bool in_tail = u > 1 - shape_;
      const Real excess = in_tail ? -glibc::Log((1 - u) / shape_) : 0;
      const Real x = glibc::Pow(in_tail ? 1 - shape_ + shape_ * excess : u, 1 / shape_);
      if (x <= time + excess) return x;
    }
  }

  Real shape_;
  Real spread_ = 0;
};

class NumpyBeta {
 public:
  NumpyBeta(double a, double b) : a_(a), b_(b), first_(a), second_(b) {}

  template <typename Engine>
  double operator()(Engine& engine) const {
    if (a_ > 1 || b_ > 1) {
      const double first = first_(engine);
      return first / (first + second_(engine));
    }
    // Generator's is then all but surely 0 or 1.
    if (!kIsLegacy<Engine> && Max(a_, b_) < 3e-103) {
      return (a_ + b_) * NextFraction(engine) < a_ ? 1 : 0;
    }
    while (true) {  // Jöhnk's method
      const double u = NextFraction(engine);
      const double v = NextFraction(engine);
      const double x = glibc::Pow(u, 1 / a_);
      const double y = glibc::Pow(v, 1 / b_);
      if (x + y > 1 || (!kIsLegacy<Engine> && u + v == 0)) continue;
      if (kIsLegacy<Engine> ? x + y > 0 : x > 0 && y > 0) return x / (x + y);
      return FromLogarithms<Engine>(glibc::Log(u) / a_ - glibc::Log(v) / b_);
    }
  }

 private:
  // x / (x + y) from ln(x / y), where they have underflowed.
  template <typename Engine>
  static double FromLogarithms(double ratio) {
    const double lesser = glibc::Exp(-Abs(ratio));
    const double total = kIsLegacy<Engine> ? glibc::Log(1 + lesser) : glibc::Log1p(lesser);
    return glibc::Exp(Min(ratio, 0.0) - total);
  }

  double a_;
  double b_;
  StandardGamma<> first_;
  StandardGamma<> second_;
};

template <typename Engine>
void SampleGammas(Engine& engine, const Tile& tile) {
  InOwnPrecision<Engine>(tile, [&]<typename Real>(Real) {
    StandardGamma<Real> gamma(tile.real(0, 0));
    tile.Write([&](size_t i) {
      if (i > 0 && tile.real(0, i) != tile.real(0, i - 1))
        gamma = StandardGamma<Real>(tile.real(0, i));
      return static_cast<Real>(tile.real(1, i)) * gamma(engine);
    });
  });
}

template <typename Engine>
void SampleBetas(Engine& engine, const Tile& tile) {
  tile.Sample<NumpyBeta, double, double>(engine);
}

// Generator breaks a stick where the concentrations are so small that all gammas could be 0. `row`
// comes with the concentrations, and `later` is for the sums of those after each.
inline absl::Status BreakStick(Pcg64& engine, std::span<double> row, std::vector<double>& later,
                               Pacer& pacer) {
  later.assign(row.size(), 0);
  for (size_t i = row.size() - 1; i > 0; --i) later[i - 1] = later[i] + row[i];
  if (later[0] + row[0] == 0) return absl::OkStatus();
  double left = 1;
  for (size_t i = 0; i + 1 < row.size(); ++i) {
    TENSORAND_RETURN_IF_ERROR(pacer.Step());
    const double share = NumpyBeta(row[i], later[i])(engine);
    row[i] = left * share;
    left *= 1 - share;
    if (later[i] == 0) break;
  }
  row.back() = left;
  return absl::OkStatus();
}

template <typename Engine>
std::unique_ptr<Sequence> OpenDirichlet(const Recipe& recipe, const Engine& start) {
  const TensorSpec& tensor = recipe.tensor;
  auto make = [maps = ArgumentMaps::Of(tensor).value(), later = std::vector<double>()](
                  Engine& engine, uint64_t first, std::span<double> row,
                  Pacer& pacer) mutable -> absl::Status {
    const RowOfNumbers concentrations(maps, 0, first);
    for (size_t i = 0; i < row.size(); ++i) row[i] = concentrations[i];
    if constexpr (!kIsLegacy<Engine>) {
      if (std::ranges::max(row) < 0.1) return BreakStick(engine, row, later, pacer);
    }
    double sum = 0;
    for (double& share : row) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      sum += share = StandardGamma<>(share)(engine);
    }
    for (const double inverse = 1 / sum; double& share : row) share *= inverse;
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<Engine, double>>(tensor.dtype, RowLength(tensor), start,
                                                       make);
}

}  // namespace tensorand::frameworks
