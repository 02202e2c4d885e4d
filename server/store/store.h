// Durable transactions over any Storage, serial within each partition, with commits grouped across
// callers and partitions served in turn.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kernels/base/mutex.h"
#include "server/store/storage.h"
#include "server/store/store_clock.h"
#include "server/store/transaction.h"

namespace tensorand::server {

// What became of the callers who shared one transaction.
struct GroupReport {
  size_t callers = 0;
  bool wrote = false;
  absl::Duration time;   // from asking for the transaction to its end
  absl::Status outcome;  // the storage's, not any caller's
};

// One of several transactions that are asked for together. See Store::Transact.
struct StoreWork {
  std::string partition;
  std::function<absl::Status(Transaction&)> body;
  Keys expected;
  absl::Status outcome;
};

struct SessionOptions {
  // Whether a read is a journey, so that a partition's usual keys are worth fetching together.
  bool prefetches = false;
  std::function<absl::Duration()> uptime = Uptime;
};

// Thread-safe.
class Store {
 public:
  using Observer = std::function<void(const GroupReport&)>;

  // The first session serves every partition whose lock is free. The others each wait for the lock
  // of one that another process has, so that it holds up no other.
  explicit Store(std::vector<std::unique_ptr<Storage>> sessions, SessionOptions options = {});
  explicit Store(std::unique_ptr<Storage> only_session, SessionOptions options = {});

  // Runs `body` alone in `partition`, perhaps on another caller's thread, so it must be brief. It
  // may read other partitions' keys, which can change meanwhile. If it succeeds, its writes are
  // durable when this returns; if `body` fails, there are none; if the storage fails, there are all
  // or none. `expected` are keys that `body` will read and the partition's next body will not.
  absl::Status Transact(std::string_view partition,
                        absl::FunctionRef<absl::Status(Transaction&)> body, Keys expected = {});

  // The same for each, sharing commits.
  void TransactEach(std::span<StoreWork> works);

  // Callers that wait for the next transaction.
  size_t queue_depth();

  // Not thread-safe. `observer` is called for one group at a time.
  void set_observer(Observer observer) { observer_ = std::move(observer); }

 private:
  struct Task;
  struct Submitter;
  struct Share;

  struct Session {
    std::unique_ptr<Storage> storage;
    bool busy = false;
  };

  // Exists while it has tasks, queued or running.
  struct Partition {
    std::vector<Task*> queued;
    bool contended = false;  // another process had its lock
  };
  using Partitions = std::map<std::string, Partition, std::less<>>;

  void Submit(std::span<Task> tasks) ABSL_LOCKS_EXCLUDED(mutex_);
  void AppointLeaders() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Share> Gather(const Submitter& leader) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Disband(std::vector<Share>& group) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RememberReads(Share& share) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // An exception here would leave every later caller waiting.
  void RunGroup(Session& session, std::vector<Share>& group) noexcept ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status RunTransaction(Session& session, std::vector<Share>& group, bool& wrote);
  void RunShare(Transaction& transaction, Share& share, bool alone);
  bool OthersWait() ABSL_LOCKS_EXCLUDED(mutex_);

  const SessionOptions options_;
  std::vector<Session> sessions_;  // each is used by its leader, and `busy` under mutex_
  StoreClock clock_;
  Mutex observing_;
  Observer observer_;

  Mutex mutex_;
  Partitions partitions_ ABSL_GUARDED_BY(mutex_);
  // Those that are in no group, longest waiting first.
  std::list<Partitions::iterator> ready_ ABSL_GUARDED_BY(mutex_);
  // What each partition read last time.
  std::map<std::string, Keys, std::less<>> usual_keys_ ABSL_GUARDED_BY(mutex_);
  size_t usual_key_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tensorand::server
