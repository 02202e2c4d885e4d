#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kernels/base/mutex.h"

namespace tensorand::client {

// What a client and its copies have themselves done to the server's states. Request ids and block
// generators follow this, and not what other clients do. Thread-safe.
class OwnChanges {
 public:
  // A block is being fetched ahead, until the promise is kept or destroyed.
  std::promise<void> BeginFetch();
  // Before a change. A fetch that arrived after it would take the new state's first positions.
  void AwaitFetches(absl::Time deadline);

  // After a change, also one that failed, which may have taken effect. `revision` may be 0.
  void Note(const std::string& name_space, int64_t revision);

  // For kRevisionHeader.
  int64_t Revision(const std::string& name_space);
  uint64_t count() const { return count_.load(std::memory_order_acquire); }

 private:
  std::atomic<uint64_t> count_ = 0;
  Mutex mutex_;
  std::map<std::string, int64_t> revisions_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::shared_future<void>> fetches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tensorand::client
