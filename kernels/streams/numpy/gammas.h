// NumPy's gamma, and the beta and Dirichlet that it makes from gammas.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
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
  TENSORAND_INLINE double operator()(Engine& engine) const {
    if (a_ > 1 || b_ > 1) {
      const double first = first_(engine);
      return first / (first + second_(engine));
    }
    // Generator's is then all but surely 0 or 1.
    if (!kIsLegacy<Engine> && Max(a_, b_) < 3e-103) {
      return (a_ + b_) * NextFraction(engine) < a_ ? 1 : 0;
    }
    const double over_a = 1 / a_;
    const double over_b = 1 / b_;
    while (true) {  // Jöhnk's method
      const double u = NextFraction(engine);
      const double v = NextFraction(engine);
      const double x = glibc::Pow(u, over_a);
      const double y = glibc::Pow(v, over_b);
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

// Generator breaks a stick where the concentrations are so small that all gammas could be 0.
class Stick {
 public:
  // Whether it is the way for these concentrations, which are then those that Break uses.
  bool Takes(const RowOfNumbers& concentrations, size_t length) {
    if (std::exchange(own_, concentrations) != concentrations) {
      later_.clear();
      for (size_t i = 0; i < length; ++i) {
        if (concentrations[i] >= 0.1) return false;
      }
      later_.resize(length);
      for (size_t i = length - 1; i > 0; --i) later_[i - 1] = later_[i] + concentrations[i];
    }
    return !later_.empty();
  }

  absl::Status Break(Pcg64& engine, std::span<double> row, Pacer& pacer) const {
    const RowOfNumbers own = *own_;
    double left = later_[0] + own[0] == 0 ? 0 : 1;
    size_t i = 0;
    for (bool has_more = left > 0; has_more && i + 1 < row.size(); has_more = later_[i++] != 0) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      const double share = NumpyBeta(own[i], later_[i])(engine);
      row[i] = left * share;
      left *= 1 - share;
    }
    for (; i + 1 < row.size(); ++i) row[i] = 0;
    row.back() = left;
    return absl::OkStatus();
  }

 private:
  std::optional<RowOfNumbers> own_;
  std::vector<double> later_;  // the sum of the concentrations after each
};

template <typename Engine>
std::unique_ptr<Sequence> OpenDirichlet(const Recipe& recipe, const Engine& start) {
  const TensorSpec& tensor = recipe.tensor;
  auto make = [maps = ArgumentMaps::Of(tensor).value(), stick = Stick()](
                  Engine& engine, uint64_t first, std::span<double> row,
                  Pacer& pacer) mutable -> absl::Status {
    const RowOfNumbers concentrations(maps, 0, first);
    if constexpr (!kIsLegacy<Engine>) {
      if (stick.Takes(concentrations, row.size())) return stick.Break(engine, row, pacer);
    }
    double sum = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      sum += row[i] = StandardGamma<>(concentrations[i])(engine);
    }
    for (const double inverse = 1 / sum; double& share : row) share *= inverse;
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<Engine, double>>(tensor.dtype, RowLength(tensor), start,
                                                       make);
}

}  // namespace tensorand::frameworks
