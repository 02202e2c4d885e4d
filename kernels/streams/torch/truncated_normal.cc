#include "kernels/streams/torch/truncated_normal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "kernels/math/elementary.h"
#include "kernels/streams/torch/calls.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

// An interval with less of the normal's mass than this is sampled from uniform proposals.
constexpr double kLeastMassForNormals = 0.3;
constexpr double kMostRounds = 8192;

// The standard normal's mass from 0 to z, as the ratio of two series with no cancellation.
double MassUpTo(double z) {
  z = std::clamp(z, -9.0, 9.0);
  double odd_term = z;
  double even_term = 1;
  double odd_sum = 0;
  double even_sum = 0;
  for (int k = 1; even_term > even_sum * 0x1p-60; ++k) {
    odd_sum += odd_term;
    even_sum += even_term;
    odd_term *= z * z / (2 * k + 1);
    even_term *= z * z / (2 * k);
  }
  return odd_sum / even_sum * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

struct Method {
  bool proposes_normals;
  double mode;        // the likeliest value, in standard deviations from the mean
  double acceptance;  // a lower bound on the share of proposals that are kept
};

Method MethodOf(const TruncatedNormal& normal) {
  const double a = (normal.low - normal.mean) / normal.std;
  const double b = (normal.high - normal.mean) / normal.std;
  const double mass = MassUpTo(b) - MassUpTo(a);
  const double mode = std::clamp(0.0, a, b);
  if (mass > kLeastMassForNormals) return {true, mode, mass};
  // Over this width the density averages at least 0.6 of its peak.
  const double near_peak = 1 / (std::abs(mode) + 0.8);
  return {false, mode, 0.6 * (b - a > near_peak ? near_peak / (b - a) : 1)};
}

// A number of rounds that is too few with a probability below 2^-certainty.
double EnoughRounds(const TensorSpec& tensor, double certainty) {
  const double rejection = 1 - MethodOf(std::get<TruncatedNormal>(tensor.distribution)).acceptance;
  if (rejection >= 1) return std::numeric_limits<double>::infinity();
  const double elements = static_cast<double>(ElementCount(tensor.shape)) + 1;
  return 1 + (Log(elements) + certainty * std::numbers::ln2) / -Log(std::max(rejection, 0x1p-53));
}

// Rounding to a narrow dtype can shift the odds, so a draw may go well past what is likely.
double MostRounds(const TensorSpec& tensor) { return 2 * EnoughRounds(tensor, 64) + 16; }

// A series of PyTorch calls that each fill the whole tensor, read side by side, a tile at a time.
// Each keeps a generator of its own instead of a tensor.
class Passes {
 public:
  // The calls repeat in turn.
  Passes(std::vector<TorchCall> calls, const TorchGenerator& generator, uint64_t elements)
      : calls_(std::move(calls)), elements_(elements), start_(generator) {}

  absl::Status Read(size_t pass, uint64_t first, size_t count, std::byte* out,
                    const StopToken& stop) {
    while (cursors_.size() <= pass) {
      TENSORAND_ASSIGN_OR_RETURN(const TorchGenerator generator, End(stop));
      cursors_.push_back({generator});
    }
    auto& [generator, done] = cursors_[pass];
    TENSORAND_RETURN_IF_ERROR(PassOver(CallFor(pass), first - done, generator, stop));
    CallFor(pass)(generator, count, out);
    done = first + count;
    return absl::OkStatus();
  }

  // The generator after all the passes that were read from.
  absl::StatusOr<TorchGenerator> End(const StopToken& stop) const {
    if (cursors_.empty()) return start_;
    auto [generator, done] = cursors_.back();
    TENSORAND_RETURN_IF_ERROR(
        PassOver(CallFor(cursors_.size() - 1), elements_ - done, generator, stop));
    return generator;
  }

 private:
  struct Cursor {
    TorchGenerator generator;
    uint64_t done = 0;
  };

  const TorchCall& CallFor(size_t pass) const { return calls_[pass % calls_.size()]; }

  std::vector<TorchCall> calls_;
  uint64_t elements_;
  TorchGenerator start_;
  std::vector<Cursor> cursors_;
};

std::vector<TorchCall> CallsOfRound(const TruncatedNormal& normal, DType dtype) {
  if (MethodOf(normal).proposes_normals) {
    return {MakeTorchCall(Normal{normal.mean, normal.std}, dtype)};
  }
  return {MakeTorchCall(Uniform{normal.low, normal.high}, dtype), MakeTorchCall(Uniform{}, dtype)};
}

template <typename T>
class TruncatedSequence final : public Sequence {
  using Real = Wide<T>;
  using Tile = std::array<T, kLongestTile>;

 public:
  TruncatedSequence(const TensorSpec& tensor, const TorchGenerator& generator)
      : normal_(std::get<TruncatedNormal>(tensor.distribution)),
        method_(MethodOf(normal_)),
        most_rounds_(static_cast<size_t>(MostRounds(tensor))),
        passes_(CallsOfRound(normal_, tensor.dtype), generator, ElementCount(tensor.shape)) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& stop) override {
    const uint64_t first = std::exchange(done_, done_ + count);
    if (out == nullptr) return absl::OkStatus();
    auto* values = reinterpret_cast<T*>(out);
    size_t pending = count;
    for (size_t i = 0; i < count; ++i) pending_[i] = static_cast<uint16_t>(i);
    for (size_t round = 0; pending > 0; ++round) {
      TENSORAND_RETURN_IF_ERROR(Propose(round, first, count, stop));
      const size_t tried = std::exchange(pending, 0);
      for (size_t k = 0; k < tried; ++k) {
        const uint16_t i = pending_[k];
        values[i] = proposals_[i];
        pending_[pending] = i;
        pending += Rejects(i) ? 1 : 0;
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    Tile unused;
    TENSORAND_RETURN_IF_ERROR(ForEachTile(elements, stop, [&](size_t count) {
      return Next(count, reinterpret_cast<std::byte*>(unused.data()), stop);
    }));
    TENSORAND_ASSIGN_OR_RETURN(const TorchGenerator generator, passes_.End(stop));
    return Position{.engine = generator.Save()};
  }

 private:
  absl::Status Propose(size_t round, uint64_t first, size_t count, const StopToken& stop) {
    if (round == most_rounds_) {
      return InvalidField("std", "after ", round, " rounds PyTorch would still be rejecting values",
                          ", because ", Name(DTypeOf<T>()), " is too coarse for the interval");
    }
    if (round % 64 == 63) TENSORAND_RETURN_IF_ERROR(stop.Check());
    const auto read = [&](size_t pass, Tile& tile) {
      return passes_.Read(pass, first, count, reinterpret_cast<std::byte*>(tile.data()), stop);
    };
    if (method_.proposes_normals) return read(round, proposals_);
    TENSORAND_RETURN_IF_ERROR(read(2 * round, proposals_));
    return read(2 * round + 1, chances_);
  }

  // Every step is a tensor operation in PyTorch, and so is rounded to the dtype.
  bool Rejects(size_t i) const {
    const auto x = static_cast<Real>(proposals_[i]);
    if (method_.proposes_normals) return x < low_ || x > high_;
    const Real z = Rounded<T>(Rounded<T>(x - mean_) / static_cast<Real>(normal_.std));
    const Real log_density = Rounded<T>(Rounded<T>(Rounded<T>(z * z) * Real{-0.5}) - log_peak_);
    const double chance = static_cast<Real>(chances_[i]);
    return chance > 0 && Rounded<T>(Log(chance)) > log_density;
  }

  TruncatedNormal normal_;
  Method method_;
  Real low_ = Rounded<T>(normal_.low);
  Real high_ = Rounded<T>(normal_.high);
  Real mean_ = Rounded<T>(normal_.mean);
  Real log_peak_ = Rounded<T>(-0.5 * (method_.mode * method_.mode));
  size_t most_rounds_;
  Passes passes_;
  uint64_t done_ = 0;
  Tile proposals_{};
  Tile chances_{};
  std::array<uint16_t, kLongestTile> pending_{};
};

}  // namespace

absl::Status CheckTorchTruncatedNormal(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const auto& normal = std::get<TruncatedNormal>(tensor.distribution);
  if (tensor.noncontiguous) {
    return InvalidField("noncontiguous", "torch-cpu has a truncated normal only for contiguous ",
                        "tensors; fill a contiguous one and copy it");
  }
  if (!MethodOf(normal).proposes_normals) {
    const double largest = LargestFinite(tensor.dtype);
    if (normal.low < -largest || normal.high > largest) {
      return InvalidField(normal.low < -largest ? "low" : "high",
                          "PyTorch needs cut-offs that fit ", Name(tensor.dtype),
                          " for an interval that holds under 30% of the normal");
    }
    TENSORAND_RETURN_IF_ERROR(CheckTorchWidth({normal.low, normal.high}, tensor.dtype));
  }
  if (MostRounds(tensor) <= kMostRounds) return absl::OkStatus();
  return InvalidField("high", "PyTorch would reject nearly every value between ",
                      Shortest(normal.low), " and ", Shortest(normal.high),
                      "; narrow the interval, or use the native stream");
}

Cost CostOfTorchTruncatedNormal(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const int passes =
      MethodOf(std::get<TruncatedNormal>(tensor.distribution)).proposes_normals ? 1 : 2;
  // A pass is stepped through to read it, and all but the last once more to find the next.
  const double steps = 2 * passes * std::floor(EnoughRounds(tensor, 10)) - 1;
  return SequentialCost(recipe, steps * TorchWordsPerElement(tensor.dtype),
                        passes * MostRounds(tensor) * sizeof(TorchGenerator));
}

std::unique_ptr<Sequence> OpenTorchTruncatedNormal(const TensorSpec& tensor,
                                                   const TorchGenerator& generator) {
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> std::unique_ptr<Sequence> {
    return std::make_unique<TruncatedSequence<T>>(tensor, generator);
  });
}

}  // namespace tensorand::frameworks
