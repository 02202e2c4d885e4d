#include "server/store/store.h"

#include <algorithm>
#include <chrono>

#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

using Clock = std::chrono::steady_clock;

// While others wait, a partition starts no more bodies in a group once it has had this long.
constexpr std::chrono::milliseconds kTurn{2};
// PostgreSQL has room for some thousands of locks, for all replicas together.
constexpr size_t kMostPartitionsInGroup = 128;
constexpr size_t kMostUsualKeysOfPartition = 256;
constexpr size_t kMostUsualKeys = size_t{1} << 17;

std::vector<std::unique_ptr<Storage>> ListOf(std::unique_ptr<Storage> session) {
  std::vector<std::unique_ptr<Storage>> sessions;
  sessions.push_back(std::move(session));
  return sessions;
}

void SortWithoutRepeats(Keys& keys) {
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
}

}  // namespace

struct Store::Task {
  std::string_view partition;
  absl::FunctionRef<absl::Status(Transaction&)> body;
  Keys expected;
  bool is_usual = false;  // the partition's next task is likely to read the same keys
  absl::Status status;
  Submitter* submitter = nullptr;
};

// A thread that waits for its tasks, and may be asked to lead a group that has one of them.
struct Store::Submitter {
  size_t unfinished = 0;
  Session* leads = nullptr;
  Partitions::iterator first_partition;
  ConditionVariable woken;
};

// One partition's part of a group.
struct Store::Share {
  Partitions::iterator partition;
  std::vector<Task*> tasks;
  Keys usual_keys;
  bool locked = true;
  size_t finished = 0;  // of `tasks`; the rest go back in the queue
  Keys keys_read;
};

Store::Store(std::vector<std::unique_ptr<Storage>> sessions, SessionOptions options)
    : options_(std::move(options)) {
  for (std::unique_ptr<Storage>& storage : sessions) sessions_.push_back({std::move(storage)});
}

Store::Store(std::unique_ptr<Storage> only_session, SessionOptions options)
    : Store(ListOf(std::move(only_session)), std::move(options)) {}

absl::Status Store::Transact(std::string_view partition,
                             absl::FunctionRef<absl::Status(Transaction&)> body, Keys expected) {
  Task task{partition, body, std::move(expected), /*is_usual=*/options_.prefetches};
  Submit({&task, 1});
  return task.status;
}

void Store::TransactEach(std::span<StoreWork> works) {
  std::vector<Task> tasks;
  tasks.reserve(works.size());
  for (const StoreWork& work : works) tasks.push_back({work.partition, work.body, work.expected});
  Submit(tasks);
  for (size_t i = 0; i < works.size(); ++i) works[i].outcome = tasks[i].status;
}

// Callers queue while a commit is under way. One of them then leads: it runs all of their bodies
// and commits once, so a slow disk makes groups larger and not callers slower.
void Store::Submit(std::span<Task> tasks) {
  Submitter self{.unfinished = tasks.size()};
  const MutexLock lock(mutex_);
  for (Task& task : tasks) {
    task.submitter = &self;
    const auto [partition, is_new] = partitions_.try_emplace(std::string(task.partition));
    partition->second.queued.push_back(&task);
    if (is_new) ready_.push_back(partition);
  }
  AppointLeaders();
  while (self.unfinished > 0) {
    if (self.leads == nullptr) {
      self.woken.Wait(mutex_);
      continue;
    }
    std::vector<Share> group = Gather(self);
    mutex_.Unlock();
    RunGroup(*self.leads, group);
    mutex_.Lock();
    std::exchange(self.leads, nullptr)->busy = false;
    Disband(group);
  }
}

void Store::AppointLeaders() {
  for (Session& session : sessions_) {
    if (session.busy) continue;
    const bool waits = &session != &sessions_.front();
    for (auto next = ready_.begin(); next != ready_.end(); ++next) {
      const Partition& partition = (*next)->second;
      if (partition.contended != waits) continue;
      const auto task = std::ranges::find_if(
          partition.queued, [](const Task* queued) { return queued->submitter->leads == nullptr; });
      if (task == partition.queued.end()) continue;
      Submitter& leader = *(*task)->submitter;
      session.busy = true;
      leader.leads = &session;
      leader.first_partition = *next;
      leader.woken.NotifyOne();
      ready_.erase(next);
      break;
    }
  }
}

// A contended partition that has found no session to wait in tries its lock again with the rest.
std::vector<Store::Share> Store::Gather(const Submitter& leader) {
  std::vector<Share> group;
  group.push_back({leader.first_partition});
  const bool waits = leader.leads != &sessions_.front();
  for (; !waits && !ready_.empty() && group.size() < kMostPartitionsInGroup; ready_.pop_front()) {
    group.push_back({ready_.front()});
  }
  for (Share& share : group) {
    share.tasks = std::exchange(share.partition->second.queued, {});
    share.partition->second.contended = waits;
    const auto usual = usual_keys_.find(share.partition->first);
    if (usual != usual_keys_.end()) share.usual_keys = usual->second;
  }
  return group;
}

void Store::Disband(std::vector<Share>& group) {
  for (Share& share : group) {
    RememberReads(share);
    Partition& partition = share.partition->second;
    partition.contended |= !share.locked;
    const std::span unfinished = std::span(share.tasks).subspan(share.finished);
    partition.queued.insert(partition.queued.begin(), unfinished.begin(), unfinished.end());
    if (partition.queued.empty()) {
      partitions_.erase(share.partition);
    } else {
      ready_.push_back(share.partition);
    }
  }
  AppointLeaders();  // before the others are woken, because the storage is idle until then
  for (const Share& share : group) {
    for (const Task* task : std::span(share.tasks).first(share.finished)) {
      if (--task->submitter->unfinished == 0) task->submitter->woken.NotifyOne();
    }
  }
}

void Store::RememberReads(Share& share) {
  if (share.keys_read.empty() || share.keys_read.size() > kMostUsualKeysOfPartition) return;
  if (usual_key_count_ > kMostUsualKeys) {
    usual_keys_.clear();
    usual_key_count_ = 0;
  }
  Keys& usual = usual_keys_[share.partition->first];
  usual_key_count_ = usual_key_count_ - usual.size() + share.keys_read.size();
  usual = std::move(share.keys_read);
}

size_t Store::queue_depth() {
  const MutexLock lock(mutex_);
  size_t depth = 0;
  for (const auto& [name, partition] : partitions_) depth += partition.queued.size();
  return depth;
}

bool Store::OthersWait() {
  const MutexLock lock(mutex_);
  return !ready_.empty();
}

void Store::RunGroup(Session& session, std::vector<Share>& group) noexcept {
  const Clock::time_point start = Clock::now();
  GroupReport report;
  report.outcome = RunTransaction(session, group, report.wrote);
  report.time = absl::FromChrono(Clock::now() - start);
  for (Share& share : group) {
    // Even a reader or a refusal may have depended on a write that was not kept.
    if (!report.outcome.ok()) {
      for (Task* task : share.tasks) task->status = report.outcome;
      share.finished = share.tasks.size();
    }
    report.callers += share.finished;
  }
  const MutexLock lock(observing_);
  if (observer_) observer_(report);
}

absl::Status Store::RunTransaction(Session& session, std::vector<Share>& group, bool& wrote) {
  BeginRequest request{.waits = &session != &sessions_.front()};
  Keys expected{std::string(StoreClock::kKey)};
  for (const Share& share : group) {
    request.partitions.push_back(share.partition->first);
    if (!options_.prefetches) continue;
    expected.insert(expected.end(), share.usual_keys.begin(), share.usual_keys.end());
    for (const Task* task : share.tasks) {
      expected.insert(expected.end(), task->expected.begin(), task->expected.end());
    }
  }
  SortWithoutRepeats(expected);
  request.expected = expected;
  const absl::Duration uptime = options_.uptime();
  TENSORAND_ASSIGN_OR_RETURN(BeginReply begun, session.storage->Begin(std::move(request)));

  Transaction transaction(*session.storage, begun.writer, begun.writers);
  transaction.Learn(std::move(expected), std::move(begun.expected));
  const absl::StatusOr<StoreTime> time =
      clock_.Read(transaction, begun.time, uptime, options_.uptime());
  transaction.storage_failure_.Update(time.status());
  transaction.time_ = time.value_or(StoreTime());
  for (size_t i = 0; i < group.size(); ++i) {
    group[i].locked = begun.locked[i];
    if (group[i].locked) RunShare(transaction, group[i], /*alone=*/group.size() == 1);
  }
  return transaction.Commit(wrote);
}

void Store::RunShare(Transaction& transaction, Share& share, bool alone) {
  const Clock::time_point end_of_turn = Clock::now() + kTurn;
  for (Task* task : share.tasks) {
    if (share.finished > 0 && Clock::now() > end_of_turn && (!alone || OthersWait())) break;
    task->status = transaction.Attempt(task->body);
    ++share.finished;
    if (!task->is_usual || transaction.keys_read_.size() > kMostUsualKeysOfPartition) continue;
    for (const std::string_view key : transaction.keys_read_) {
      if (std::ranges::count(task->expected, key) == 0) share.keys_read.emplace_back(key);
    }
  }
  SortWithoutRepeats(share.keys_read);
}

}  // namespace tensorand::server
