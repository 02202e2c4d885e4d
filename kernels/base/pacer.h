// How a loop whose length a request controls heeds its StopToken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "kernels/base/errors.h"
#include "kernels/base/stop_token.h"

namespace tensorand {

// Checks a token after every so many steps, so that short work never does. For one thread.
class Pacer {
 public:
  // Some milliseconds, for steps that take up to a hundred nanoseconds.
  static constexpr uint64_t kUsualSteps = uint64_t{1} << 16;

  explicit Pacer(const StopToken& stop, uint64_t steps_between_checks = kUsualSteps)
      : stop_(stop), steps_between_checks_(steps_between_checks) {}

  absl::Status Step(uint64_t steps = 1) {
    unchecked_ += steps;
    if (unchecked_ < steps_between_checks_) return absl::OkStatus();
    unchecked_ = 0;
    return stop_.Check();
  }

 private:
  const StopToken& stop_;
  uint64_t steps_between_checks_;
  uint64_t unchecked_ = 0;
};

// Calls body(0) .. body(count - 1), unless it is stopped.
template <typename Body>
absl::Status PacedLoop(uint64_t count, const StopToken& stop, const Body& body) {
  for (uint64_t i = 0; i < count;) {
    if (i > 0) TENSORAND_RETURN_IF_ERROR(stop.Check());
    for (const uint64_t end = std::min(count, i + Pacer::kUsualSteps); i < end; ++i) body(i);
  }
  return absl::OkStatus();
}

// Sorts, unless it is stopped. It checks between merges, of which none is more than one pass.
template <typename T>
absl::Status PacedSort(std::span<T> items, const StopToken& stop) {
  const auto at = [&](size_t place) { return items.begin() + std::min(place, items.size()); };
  for (size_t first = 0; first < items.size(); first += Pacer::kUsualSteps) {
    if (first > 0) TENSORAND_RETURN_IF_ERROR(stop.Check());
    std::sort(at(first), at(first + Pacer::kUsualSteps));
  }
  for (size_t sorted = Pacer::kUsualSteps; sorted < items.size(); sorted *= 2) {
    for (size_t first = 0; first + sorted < items.size(); first += 2 * sorted) {
      TENSORAND_RETURN_IF_ERROR(stop.Check());
      std::inplace_merge(at(first), at(first + sorted), at(first + 2 * sorted));
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorand
