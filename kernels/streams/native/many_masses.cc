#include "kernels/streams/native/many_masses.h"

#include <algorithm>
#include <array>
#include <bit>

#include "hwy/base.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/streams/native/estimated_truncation.h"

namespace tensorand::native {
namespace {

// Goes straight to the first step whose outcome does not follow from the estimate.
MassSearch BeginNearTheEnd(double z, double estimated_tail) {
  const MassSearch whole = MassSearch::Begin(z);
  if (whole.is_over()) return whole;
  // Both ends are powers of two, or 0. So 52 steps halve exactly, down to one of 2^52 equal cells.
  const int64_t cell = (whole.after - whole.before) >> 52;
  const auto cell_of = [&](double mass) {
    return std::max<int64_t>(BitCast<int64_t>(Max(mass, 0.0)) - whole.before, 0) / cell;
  };
  // The margin covers the estimate's error, and as much again for the quantile's.
  const double margin = 2 * kTailError * estimated_tail;
  const double mass = whole.is_central() ? 0.5 - estimated_tail : estimated_tail;
  const int64_t first = z <= kEndOfEstimates ? cell_of(mass - margin) : 0;
  const auto differing = static_cast<uint64_t>(first ^ cell_of(mass + margin));
  const int64_t cells = int64_t{1} << std::bit_width(differing);
  const int64_t before = whole.before + (first & -cells) * cell;
  return {z, before, before + cells * cell};
}

// The searches that are not over yet.
class Searches {
 public:
  static constexpr size_t kMost = 256;

  explicit Searches(std::span<const double> zs) : count_(zs.size()) {
    std::ranges::copy(zs, z_.begin());
    alignas(64) std::array<double, kMost> tails;
    VectorLoop<kPadding>(padded(), [z = z_.data(), tails = tails.data()](size_t i) {
      tails[i] = EstimatedTail(z[i]);
    });
    for (size_t i = 0; i < count_; ++i) Put(i, BeginNearTheEnd(z_[i], tails[i]), i);
  }

  void Finish(Masses* out) {
    constexpr int kStepsBetweenLooks = 4;
    while (TakeFinished(out) > 0) {
      for (int step = 0; step < kStepsBetweenLooks; ++step) Step();
    }
  }

 private:
  static constexpr size_t kPadding = 8;

  size_t padded() const { return hwy::RoundUpTo(count_, kPadding); }

  void Put(size_t i, const MassSearch& search, size_t place) {
    z_[i] = search.z;
    before_[i] = search.before;
    after_[i] = search.after;
    places_[i] = place;
  }

  void Step() {
    VectorLoop<kPadding>(padded(),
                         [z = z_.data(), before = before_.data(), after = after_.data()](size_t i) {
                           MassSearch search{z[i], before[i], after[i]};
                           search.Step();
                           before[i] = search.before;
                           after[i] = search.after;
                         });
  }

  // Returns how many are left.
  size_t TakeFinished(Masses* out) {
    size_t kept = 0;
    for (size_t i = 0; i < count_; ++i) {
      const MassSearch search{z_[i], before_[i], after_[i]};
      if (search.is_over()) {
        out[places_[i]] = search.MassesOf(search.before);
      } else {
        Put(kept++, search, places_[i]);
      }
    }
    return count_ = kept;
  }

  size_t count_;
  alignas(64) std::array<double, kMost> z_{};
  alignas(64) std::array<int64_t, kMost> before_{};
  alignas(64) std::array<int64_t, kMost> after_{};
  std::array<size_t, kMost> places_{};
};

}  // namespace

std::vector<Masses> MassesAtEach(std::span<const double> zs) {
  std::vector<Masses> masses(zs.size());
  for (size_t first = 0; first < zs.size(); first += Searches::kMost) {
    const size_t count = std::min(Searches::kMost, zs.size() - first);
    Searches(zs.subspan(first, count)).Finish(&masses[first]);
  }
  return masses;
}

}  // namespace tensorand::native
