#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace tensorand::server {

// A limited amount of something, lent at once or not at all. Thread-safe. It must outlive its
// charges.
class Budget {
  struct Return {
    int64_t amount;
    void operator()(Budget* budget) const { budget->used_ -= amount; }
  };

 public:
  using Charge = std::unique_ptr<Budget, Return>;

  struct Terms {
    int64_t total;
    int64_t kept_for_small = 0;  // only charges up to `small` may reach into this much
    int64_t small = 0;
    std::string unit;  // completes "the limit of N ..."
  };

  explicit Budget(Terms terms) : terms_(std::move(terms)) {}

  absl::StatusOr<Charge> Take(int64_t amount);
  int64_t used() const { return used_; }

 private:
  Terms terms_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace tensorand::server
