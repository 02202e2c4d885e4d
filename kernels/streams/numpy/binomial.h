// NumPy's binomial, and the multinomial that it makes from binomials.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "kernels/streams/numpy/standard.h"
#include "kernels/streams/numpy/tile.h"

namespace tensorand::frameworks {

// NumPy has changed it twice. RandomState keeps the first form.
enum class BinomialForm : uint8_t {
  kFirst,
  kUpTo24,  // a certain zero takes no word, and a tiny p is not lost in 1 - p
  kFrom25,  // Stirling's terms are mended
};

// A quicker form of a comparison is trusted if its sides are further apart than this. Under a
// hundred steps each lose some 1e-16.
inline constexpr double kNear = 1e-10;

// Kachitvichyanukul and Schmeiser's BTPE ("Binomial random variate generation", 1988), for p up to
// 1/2. Its hat is a triangle, two parallelograms and two exponential tails.
class Btpe {
 public:
  Btpe() = default;
  Btpe(int64_t n, double p, BinomialForm form) : n_(n), p_(p), q_(1 - p), form_(form) {
    const double centre = static_cast<double>(n) * p + p;
    mode_ = static_cast<int64_t>(centre);
    variance_ = static_cast<double>(n) * p * q_;
    triangle_ = static_cast<double>(static_cast<int64_t>(2.195 * Sqrt(variance_) - 4.6 * q_)) + 0.5;
    middle_ = static_cast<double>(mode_) + 0.5;
    height_ = 0.134 + 20.5 / (15.3 + static_cast<double>(mode_));
    const double left = middle_ - triangle_;
    const double right = middle_ + triangle_;
    const auto rate = [](double a) { return a * (1 + a / 2); };
    left_rate_ = rate((centre - left) / (centre - left * p));
    right_rate_ = rate((right - centre) / (right * q_));
    body_ = triangle_ * (1 + 2 * height_);
    with_left_ = body_ + height_ / left_rate_;
    whole_ = with_left_ + height_ / right_rate_;
  }

  template <typename Engine>
  int64_t operator()(Engine& engine) const {
    while (true) {
      const double u = NextFraction(engine) * whole_;
      const double v = NextFraction(engine);
      if (u <= triangle_) return static_cast<int64_t>(middle_ - triangle_ * v + u);
      double point = 0;
      double level = 0;
      if (u <= body_) {
        point = middle_ - triangle_ + (u - triangle_) / height_;
        level = v * height_ + 1 - Abs(static_cast<double>(mode_) - point + 0.5) / triangle_;
        if (level > 1) continue;
      } else if (u <= with_left_) {
        point = middle_ - triangle_ + glibc::Log(v) / left_rate_;
        level = v * (u - body_) * left_rate_;
      } else {
        point = middle_ + triangle_ - glibc::Log(v) / right_rate_;
        level = v * (u - with_left_) * right_rate_;
      }
      if (point < 0 || point >= 0x1p63) continue;
      const auto count = static_cast<int64_t>(point);
      if (count <= n_ && IsUnderMass(count, level)) return count;
    }
  }

 private:
  // Whether `level` is at most the mass of `count` over that of the mode.
  bool IsUnderMass(int64_t count, double level) const {
    const int64_t distance = std::abs(count - mode_);
    const auto k = static_cast<double>(distance);
    if (distance <= 20 || k >= variance_ / 2 - 1) {
      const double odds = p_ / q_;
      if (distance <= 20 && n_ < int64_t{1} << 40) {  // Without divisions, where that surely agrees
        double above = 1;
        double below = 1;
        for (int64_t i = std::min(count, mode_) + 1; i <= std::max(count, mode_); ++i) {
          above *= odds * static_cast<double>(n_ + 1 - i);
          below *= static_cast<double>(i);
        }
        const double ratio = count > mode_ ? above / below : below / above;
        if (Abs(level - ratio) > kNear * ratio) return level < ratio;
      }
      const double top = odds * static_cast<double>(static_cast<uint64_t>(n_) + 1);
      double ratio = 1;
      for (int64_t i = mode_ + 1; i <= count; ++i) ratio *= top / static_cast<double>(i) - odds;
      for (int64_t i = count + 1; i <= mode_; ++i) ratio /= top / static_cast<double>(i) - odds;
      return level <= ratio;
    }
    if (level <= 0) return true;
    const double slack = (k / variance_) * ((k * (k / 3 + 0.625) + 1.0 / 6) / variance_ + 0.5);
    // NumPy squares it as an int64, which can wrap round.
    const auto minus_square = static_cast<int64_t>(-static_cast<uint64_t>(distance) * distance);
    const double normal = static_cast<double>(minus_square) / (2 * variance_);
    const double log_level = glibc::Log(level);
    if (log_level < normal - slack) return true;
    return log_level <= normal + slack && log_level <= LogRatio(count);
  }

  double LogRatio(int64_t count) const {
    const bool mended = form_ == BinomialForm::kFrom25;
    const auto stirling = [mended](double x) {
      const double square = x * x;
      const double rest = (462 - (132 - (99 - 140 / square) / square) / square) / square;
      return ((mended ? 13860 : 13680) - rest) / x / 166320;
    };
    const double x = static_cast<double>(count) + 1;
    const double f = static_cast<double>(mode_) + 1;
    const double z = static_cast<double>(n_) + 1 - static_cast<double>(mode_);
    const double w = static_cast<double>(n_) - static_cast<double>(count) + 1;
    const double sign = mended ? -1 : 1;
    return middle_ * glibc::Log(f / x) +
           (static_cast<double>(n_ - mode_) + 0.5) * glibc::Log(z / w) +
           static_cast<double>(count - mode_) * glibc::Log(w * p_ / (x * q_)) + stirling(f) +
           stirling(z) + sign * stirling(x) + sign * stirling(w);
  }

  int64_t n_;
  double p_;
  double q_;
  BinomialForm form_;
  int64_t mode_;
  double variance_;
  double middle_;
  double height_;
  double left_rate_;
  double right_rate_;
  // The hat's area up to each of its parts.
  double triangle_;
  double body_;
  double with_left_;
  double whole_;
};

// ln(1 - p), which the rows of a multinomial mostly ask for again.
class LastLogarithm {
 public:
  double Of(double p, BinomialForm form) {
    if (std::exchange(p_, p) == p) return log_;
    return log_ = form == BinomialForm::kFirst ? glibc::Log(1 - p) : glibc::Log1p(-p);
  }

 private:
  double p_ = -1;
  double log_ = 0;
};

class NumpyBinomial {
 public:
  // A multinomial's p may be rounded to more than 1.
  NumpyBinomial(int64_t n, double p, BinomialForm form, LastLogarithm* last = nullptr)
      : n_(n),
        rarer_(p <= 0.5 ? p : Max(1 - p, 0.0)),
        counts_failures_(p > 0.5),
        is_zero_(form != BinomialForm::kFirst && (n == 0 || p == 0)) {
    const auto trials = static_cast<double>(n);
    const double mean = trials * rarer_;
    is_large_ = mean > 30;
    if (is_large_) {
      btpe_ = Btpe(n, rarer_, form);
    } else if (!is_zero_) {
      LastLogarithm fresh;
      none_ = glibc::Exp(trials * (last != nullptr ? *last : fresh).Of(rarer_, form));
      most_ = static_cast<int64_t>(Min(trials, mean + 10 * Sqrt(mean * (1 - rarer_) + 1)));
    }
  }

  template <typename Engine>
  int64_t operator()(Engine& engine) const {
    if (is_zero_) return 0;
    const int64_t count = is_large_ ? btpe_(engine) : ByInversion(engine);
    return counts_failures_ ? n_ - count : count;
  }

 private:
  template <typename Engine>
  int64_t ByInversion(Engine& engine) const {
    while (true) {
      double left = NextFraction(engine);
      if (const int64_t count = Guess(left); count >= 0) return count;
      double mass = none_;
      for (int64_t count = 0; count <= most_; ++count) {
        if (left <= mass) return count;
        left -= mass;
        mass = static_cast<double>(n_ - count) * rarer_ * mass /
               (static_cast<double>(count + 1) * (1 - rarer_));
      }
    }
  }

  // The search rounded otherwise, so that no step waits for a division. It gives -1 for a fraction
  // so near the end of a count's share that rounding could matter.
  int64_t Guess(double left) const {
    const double odds = rarer_ / (1 - rarer_);
    double mass = none_;
    for (int64_t count = 0; count <= most_; ++count) {
      if (left <= mass) return left > kNear && mass - left > kNear ? count : -1;
      left -= mass;
      mass *= static_cast<double>(n_ - count) * odds / static_cast<double>(count + 1);
    }
    return -1;
  }

  int64_t n_;
  double rarer_;
  bool counts_failures_;
  bool is_zero_;
  bool is_large_;
  double none_ = 0;  // the probability of a count of 0
  int64_t most_ = 0;
  Btpe btpe_{};
};

// Each category takes a binomial share of the trials that are left.
template <typename Engine>
std::unique_ptr<Sequence> OpenMultinomial(const TensorSpec& tensor, const Engine& start,
                                          BinomialForm form) {
  auto make = [maps = ArgumentMaps::Of(tensor).value(), form,
               logs = std::array<LastLogarithm, 64>()](Engine& engine, uint64_t first,
                                                       std::span<int64_t> row,
                                                       Pacer& pacer) mutable -> absl::Status {
    const RowOfNumbers probabilities(maps, 1, first);
    int64_t trials = maps.At<1>(first).integer(0);
    double mass = 1;
    std::ranges::fill(row, 0);
    for (size_t i = 0; i + 1 < row.size() && (i == 0 || trials > 0); ++i) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step());
      const NumpyBinomial binomial(trials, probabilities[i] / mass, form, &logs[i % logs.size()]);
      trials -= row[i] = binomial(engine);
      mass -= probabilities[i];
    }
    row.back() = trials;
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<Engine, int64_t>>(tensor.dtype, RowLength(tensor), start,
                                                        make);
}

}  // namespace tensorand::frameworks
