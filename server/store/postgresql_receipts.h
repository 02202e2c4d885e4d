#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "kernels/base/mutex.h"
#include "server/store/storage.h"

namespace tensorand::server::postgresql {

// Lets a replica notice that the database has lost its commits, as one does that is restored from
// a backup or fails over to a standby that was behind. Each session numbers its commits, stores the
// number in each, and remembers the last that was acknowledged. Thread-safe.
class Receipts {
 public:
  struct Acknowledged {
    std::optional<int64_t> epoch;  // as in Standing
    std::vector<int64_t> commits;  // for each session
  };

  explicit Receipts(size_t sessions);

  // Of each session's record.
  const Keys& keys() const { return keys_; }

  Acknowledged acknowledged() const;

  // Whether a database in `epoch` with these `records` has all that `before` has, which was taken
  // before they were read. A later epoch has been repaired, and answers for nothing before it.
  absl::StatusOr<bool> AreKept(const Acknowledged& before, int64_t epoch,
                               std::span<const std::optional<std::string>> records);

  void Acknowledge(int64_t epoch, size_t session, int64_t commit);

 private:
  Keys keys_;
  mutable Mutex mutex_;
  Acknowledged acknowledged_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::server::postgresql
