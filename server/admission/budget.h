#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "absl/status/statusor.h"
#include "kernels/base/mutex.h"
#include "server/admission/party.h"

namespace tensorand::server {

// A limited amount of something, lent at once or not at all. Thread-safe. It must outlive its
// charges.
//
// Anyone may take all but the kept part. Half of that is for connections that have little, and the
// other half for those whose namespace has little too, so the greedy cannot lock the rest out.
class Budget {
  struct Return {
    int64_t amount;
    Party party;
    void operator()(Budget* budget) const { budget->GiveBack(amount, party); }
  };

 public:
  using Charge = std::unique_ptr<Budget, Return>;

  struct Terms {
    int64_t total;
    int64_t kept = 0;
    int64_t small = 0;  // a charge up to this may always reach into the kept part
    std::string unit;   // completes "the limit of N ..."
  };

  explicit Budget(Terms terms) : terms_(std::move(terms)) {}

  absl::StatusOr<Charge> Take(int64_t amount, const Party& party = {});
  int64_t used() const;

 private:
  using Holdings = std::unordered_map<uint64_t, int64_t>;

  void GiveBack(int64_t amount, const Party& party);

  const Terms terms_;
  mutable Mutex mutex_;
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  Holdings of_connections_ ABSL_GUARDED_BY(mutex_);
  Holdings of_spaces_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server
