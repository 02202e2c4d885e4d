#include "server/store/disk_watchdog.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "kernels/base/errors.h"
#include "kernels/base/mutex.h"

namespace tensorand::server {
namespace {

// Runs one job at a time on a storage. A job owns all that it uses, for it may outlive its caller.
class Worker {
 public:
  using Job = absl::AnyInvocable<void(std::unique_ptr<Storage>&)>;

  explicit Worker(std::unique_ptr<Storage> storage) : storage_(std::move(storage)) {}

  // Returns once a job has destroyed the storage.
  void Serve() {
    while (storage_ != nullptr) {
      NextJob()(storage_);
      {
        const MutexLock lock(mutex_);
        busy_ = false;
      }
      finished_.NotifyOne();
    }
  }

  bool IsBusy() {
    const MutexLock lock(mutex_);
    return busy_;
  }

  // Returns whether the job finished in time. If an earlier one still runs, it waits for neither.
  bool Run(Job job, absl::Duration timeout) {
    const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(timeout);
    bool was_busy = false;
    {
      const MutexLock lock(mutex_);
      job_ = std::move(job);
      was_busy = std::exchange(busy_, true);
    }
    posted_.NotifyOne();
    const MutexLock lock(mutex_);
    for (bool waits = !was_busy; waits && busy_;) waits = finished_.WaitUntil(mutex_, deadline);
    return !was_busy && !busy_;
  }

 private:
  Job NextJob() {
    const MutexLock lock(mutex_);
    while (job_ == nullptr) posted_.Wait(mutex_);
    return std::exchange(job_, nullptr);
  }

  std::unique_ptr<Storage> storage_;
  Mutex mutex_;
  ConditionVariable posted_;
  ConditionVariable finished_;
  Job job_ ABSL_GUARDED_BY(mutex_);
  bool busy_ ABSL_GUARDED_BY(mutex_) = false;
};

class DiskWatchdog final : public Storage {
 public:
  DiskWatchdog(std::unique_ptr<Storage> storage, absl::Duration timeout)
      : timeout_(timeout),
        worker_(std::make_shared<Worker>(std::move(storage))),
        thread_(&Worker::Serve, worker_) {}
  DiskWatchdog(const DiskWatchdog&) = delete;
  DiskWatchdog& operator=(const DiskWatchdog&) = delete;

  ~DiskWatchdog() override {
    if (worker_->Run([](std::unique_ptr<Storage>& storage) { storage.reset(); }, timeout_)) {
      thread_.join();
    } else {
      thread_.detach();
    }
  }

  absl::StatusOr<BeginReply> Begin(BeginRequest request) override {
    return Call(&Storage::Begin, std::move(request));
  }

  absl::StatusOr<Values> Get(Keys keys) override { return Call(&Storage::Get, std::move(keys)); }

  absl::StatusOr<std::vector<Entry>> Scan(std::string begin, std::string end,
                                          size_t limit) override {
    return Call(&Storage::Scan, std::move(begin), std::move(end), limit);
  }

  absl::Status Commit(std::vector<Write> writes) override {
    const absl::Status status = Call(&Storage::Commit, std::move(writes));
    return absl::IsUnavailable(status) ? WithUnknownOutcome(status) : status;
  }

 private:
  template <typename Result, typename... Arguments>
  Result Call(Result (Storage::*method)(Arguments...), Arguments... arguments) {
    const auto result = std::make_shared<Result>();
    auto job = [=, ... owned = std::move(arguments)](std::unique_ptr<Storage>& storage) mutable {
      *result = (*storage.*method)(std::move(owned)...);
    };
    if (!worker_->IsBusy() && worker_->Run(std::move(job), timeout_)) return std::move(*result);
    return WithReason(kDiskHung, FieldError(absl::StatusCode::kUnavailable, "state",
                                            "the disk has not answered in ",
                                            absl::FormatDuration(timeout_), " (--disk-timeout)"));
  }

  absl::Duration timeout_;
  std::shared_ptr<Worker> worker_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Storage> WithDiskWatchdog(std::unique_ptr<Storage> storage,
                                          absl::Duration timeout) {
  return std::make_unique<DiskWatchdog>(std::move(storage), timeout);
}

}  // namespace tensorand::server
