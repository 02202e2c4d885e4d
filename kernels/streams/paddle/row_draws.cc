#include "kernels/streams/paddle/row_draws.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/base/pacer.h"
#include "kernels/selection/operand_map.h"
#include "kernels/streams/engines/row_sequence.h"

namespace tensorand::frameworks {
namespace {

// The weights of a categorical, as Paddle holds them.
template <typename Real>
class Weights {
 public:
  explicit Weights(const TensorSpec& tensor) : map_(ArgumentMaps::Of(tensor).value().maps[0]) {}

  // Goes to the row that the tensor's `position` is drawn from. Returns whether that is another.
  bool MoveTo(uint64_t position) {
    const uint64_t* row = map_.numbers + map_.At(position).first;
    return std::exchange(row_, row) != row;
  }

  Real operator[](size_t i) const { return static_cast<Real>(std::bit_cast<double>(row_[i])); }

 private:
  OperandMap map_;
  const uint64_t* row_ = nullptr;
};

// Makes one sample with replacement, or a row of them without.
template <typename Real>
class Lookup {
 public:
  explicit Lookup(const TensorSpec& tensor) : weights_(tensor), shares_(RowLength(tensor)) {}

  absl::Status operator()(PaddleFractions<Real>& fractions, uint64_t first,
                          std::span<uint32_t> samples, Pacer& pacer) {
    if (weights_.MoveTo(first) || samples.size() > 1) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step(shares_.size()));
      Real sum = 0;
      for (size_t i = 0; i < shares_.size(); ++i) shares_[i] = sum += weights_[i];
      Rescale(0, 0, sum);
    }
    samples[0] = Search(fractions.Next());
    for (size_t i = 1; i < samples.size(); ++i) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step(shares_.size()));
      const uint32_t taken = samples[i - 1];
      const Real share = shares_[taken] - (taken > 0 ? shares_[taken - 1] : 0);
      Rescale(taken, share, 1 - share);
      samples[i] = Search(fractions.Next());
    }
    return absl::OkStatus();
  }

 private:
  // Takes `less` from the shares from `first` on, and divides them all by `total`.
  void Rescale(uint32_t first, Real less, Real total) {
    OnBestTarget([=, shares = std::span(shares_)] {
      for (Real& share : shares.first(first)) share /= total;
      for (Real& share : shares.subspan(first)) share = (share - less) / total;
    });
    shares_.back() = 1;
  }

  // Rounding can leave the shares out of order, so this must look at the same ones as Paddle.
  uint32_t Search(Real fraction) const {
    uint32_t first = 0;
    for (auto length = static_cast<uint32_t>(shares_.size()); length > 0;) {
      const uint32_t half = length / 2;
      const uint32_t beyond = shares_[first + half] < fraction ? 1 : 0;
      first += beyond * (half + 1);
      length = (length - beyond) / 2;
    }
    return first;
  }

  Weights<Real> weights_;
  std::vector<Real> shares_;  // of the categories up to each one
};

template <typename Real>
std::unique_ptr<Sequence> OpenLookup(const TensorSpec& tensor, const Twister64& engine) {
  const bool replace = std::get<Categorical>(tensor.distribution).replace;
  return std::make_unique<RowSequence<PaddleFractions<Real>, uint32_t>>(
      tensor.dtype, replace ? 1 : LastSize(tensor.shape), PaddleFractions<Real>(engine),
      Lookup<Real>(tensor));
}

template <typename Real>
class Race final : public Sequence {
 public:
  Race(const TensorSpec& tensor, std::unique_ptr<Kernel> exponentials)
      : dtype_(tensor.dtype),
        samples_(LastSize(tensor.shape)),
        weights_(tensor),
        exponentials_(std::move(exponentials)),
        speeds_(RowLength(tensor)),
        order_(RowLength(tensor)) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& stop) override {
    const uint64_t first = std::exchange(done_, done_ + count);
    if (out == nullptr) return absl::OkStatus();
    std::array<uint32_t, kLongestTile> indices;
    Pacer pacer(stop);
    for (size_t i = 0; i < count; ++i) {
      if (const uint64_t row = (first + i) / samples_; row != row_) {
        TENSORAND_RETURN_IF_ERROR(pacer.Step(order_.size()));
        TENSORAND_RETURN_IF_ERROR(Run(row, stop));
      }
      indices[i] = order_[(first + i) % samples_];
    }
    StoreAs<uint32_t>(dtype_, {indices.data(), count}, out);
    return absl::OkStatus();
  }

  // The offset follows from the sizes alone, so nobody asks.
  absl::StatusOr<Position> RunToEnd(uint64_t /*elements*/, const StopToken& /*stop*/) override {
    std::abort();
  }

 private:
  absl::Status Run(uint64_t row, const StopToken& stop) {
    row_ = row;
    weights_.MoveTo(row * samples_);
    TENSORAND_RETURN_IF_ERROR(exponentials_->Fill(Runs::Single(row * order_.size(), order_.size()),
                                                  reinterpret_cast<std::byte*>(speeds_.data()),
                                                  {stop}));
    // In float64 an exponential can be 0, and a NaN would not sort.
    for (size_t i = 0; i < speeds_.size(); ++i) {
      speeds_[i] = weights_[i] > 0 ? weights_[i] / speeds_[i] : 0;
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::partial_sort(order_, order_.begin() + samples_, [&](uint32_t a, uint32_t b) {
      return speeds_[a] != speeds_[b] ? speeds_[a] > speeds_[b] : a < b;
    });
    return absl::OkStatus();
  }

  DType dtype_;
  int64_t samples_;
  Weights<Real> weights_;
  std::unique_ptr<Kernel> exponentials_;
  std::vector<Real> speeds_;
  std::vector<uint32_t> order_;
  std::optional<uint64_t> row_;
  uint64_t done_ = 0;
};

// Eigen's order for the sum of a whole tensor with AVX: in halves, and then in two packets.
template <typename Real>
Real PacketSum(std::span<const Real> values) {  // NOLINT(misc-no-recursion): ten levels at most
  constexpr size_t kLanes = 32 / sizeof(Real);
  if (values.size() > 1024 * kLanes) {
    const size_t half = ((values.size() + 1) / 2 + kLanes - 1) / kLanes * kLanes;
    return PacketSum(values.first(half)) + PacketSum(values.subspan(half));
  }
  const size_t packed = values.size() / kLanes * kLanes;
  std::array<Real, 2 * kLanes> lanes{};
  for (size_t i = 0; i < packed; ++i) lanes[i % lanes.size()] += values[i];
  for (size_t width = kLanes; width > 0; width /= 2) {
    for (size_t i = 0; i < width; ++i) lanes[i] += lanes[i + width];
  }
  return std::accumulate(values.begin() + packed, values.end(), Real{0}) + lanes[0];
}

double CategoriesForEachSample(const TensorSpec& tensor) {
  return static_cast<double>(RowLength(tensor)) /
         static_cast<double>(std::max<int64_t>(LastSize(tensor.shape), 1));
}

}  // namespace

std::unique_ptr<Sequence> OpenPaddleCategorical(const TensorSpec& tensor, const Twister64& engine) {
  return tensor.dtype == DType::kFloat64 ? OpenLookup<double>(tensor, engine)
                                         : OpenLookup<float>(tensor, engine);
}

Cost CostOfPaddleCategorical(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const auto categories = static_cast<double>(RowLength(tensor));
  const double removal = std::get<Categorical>(tensor.distribution).replace ? 0 : categories;
  return SequentialCost(recipe, 100 + 2 * CategoriesForEachSample(tensor) + removal,
                        12 * categories);
}

std::unique_ptr<Sequence> OpenPaddleRace(const TensorSpec& tensor,
                                         std::unique_ptr<Kernel> exponentials) {
  if (tensor.dtype == DType::kFloat64) {
    return std::make_unique<Race<double>>(tensor, std::move(exponentials));
  }
  return std::make_unique<Race<float>>(tensor, std::move(exponentials));
}

Cost CostOfPaddleRace(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  return SequentialCost({.tensor = tensor}, 200 + 20 * CategoriesForEachSample(tensor),
                        12 * static_cast<double>(RowLength(tensor)));
}

template <typename Real>
std::unique_ptr<Sequence> OpenPaddleDirichlet(const TensorSpec& tensor, const Twister64& engine,
                                              FrameworkCall<PaddleFractions<Real>> gammas) {
  const auto make = [gammas = std::move(gammas), is_vector = tensor.shape.size() == 1](
                        PaddleFractions<Real>& fractions, uint64_t /*first*/, std::span<Real> row,
                        Pacer& pacer) -> absl::Status {
    for (size_t done = 0; done < row.size(); done += kTile) {
      const size_t count = std::min(kTile, row.size() - done);
      TENSORAND_RETURN_IF_ERROR(pacer.Step(count));
      gammas(fractions, count, reinterpret_cast<std::byte*>(&row[done]));
    }
    const Real sum =
        is_vector ? PacketSum<Real>(row) : std::accumulate(row.begin(), row.end(), Real{0});
    for (Real& share : row) share /= sum;
    return absl::OkStatus();
  };
  return std::make_unique<RowSequence<PaddleFractions<Real>, Real>>(
      tensor.dtype, RowLength(tensor), PaddleFractions<Real>(engine), make);
}

template std::unique_ptr<Sequence> OpenPaddleDirichlet(const TensorSpec&, const Twister64&,
                                                       FrameworkCall<PaddleFractions<float>>);
template std::unique_ptr<Sequence> OpenPaddleDirichlet(const TensorSpec&, const Twister64&,
                                                       FrameworkCall<PaddleFractions<double>>);

Cost CostOfPaddleDirichlet(const Recipe& recipe) {
  return SequentialCost(recipe, 100, 8 * static_cast<double>(RowLength(recipe.tensor)));
}

}  // namespace tensorand::frameworks
