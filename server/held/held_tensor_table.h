#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "kernels/base/mutex.h"
#include "kernels/resident/resident_buffer.h"
#include "server/admission/budget.h"
#include "server/generators/caller.h"
#include "server/held/limits.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The memory is freed before its quota is given back.
struct ResidentTensor {
  Budget::Charge server_quota;
  Budget::Charge token_quota;
  ResidentBuffer buffer;
  v1::TensorInfo info;
};

// The tensors that this server holds, by namespace and handle. One that is released while it is
// being read is freed when the read ends. Thread-safe.
class HeldTensorTable {
 public:
  explicit HeldTensorTable(const HoldLimits& limits);

  const HoldLimits& limits() const { return limits_; }
  int64_t used_bytes() const { return server_quota_.used(); }

  // Charges the quotas and takes the memory.
  absl::StatusOr<ResidentTensor> Allocate(const std::string& owner, Device& device, int64_t bytes);

  // `request` stands for the whole request, if it has an id; otherwise it is empty.
  std::optional<v1::HeldTensor> Recall(const std::string& space, const std::string& request);
  v1::HeldTensor Put(const Caller& caller, const std::string& request, ResidentTensor held,
                     absl::Duration lease);

  absl::StatusOr<std::shared_ptr<const ResidentTensor>> Find(const std::string& space,
                                                             const std::string& handle);
  absl::StatusOr<v1::HeldTensor> Renew(const std::string& space, const std::string& handle,
                                       absl::Duration lease);

  void Release(const std::string& space, const std::string& handle);
  void ReleaseAll(const std::string& space);
  void ReleaseExpired();

 private:
  using Key = std::pair<std::string, std::string>;

  using Clock = std::chrono::steady_clock;  // so that setting the date ends nothing early

  struct Lease {
    static Lease For(absl::Duration time) {
      return {Clock::now() + absl::ToChronoNanoseconds(time), absl::Now() + time};
    }

    Clock::time_point end;
    absl::Time shown_end;
  };

  struct Entry {
    std::shared_ptr<const ResidentTensor> held;
    Lease lease;
    std::string request;
    Clock::time_point request_end;
  };
  using Entries = std::map<Key, Entry>;

  absl::StatusOr<Entries::iterator> Live(const std::string& space, const std::string& handle)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<v1::HeldTensor> RecallLocked(const std::string& space, const std::string& request)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Entries::iterator MoveOut(Entries::iterator entry, Entries& gone)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Budget& QuotaOf(const std::string& owner);

  HoldLimits limits_;
  Budget server_quota_;
  Mutex mutex_;
  std::map<std::string, Budget> token_quotas_ ABSL_GUARDED_BY(mutex_);
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  std::map<Key, std::string> handle_of_request_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server
