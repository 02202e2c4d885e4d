#include "client/cpp/own_changes.h"

#include <algorithm>
#include <chrono>

namespace tensorand::client {
namespace {

std::string Canonical(const std::string& name_space) {
  return name_space.empty() ? "default" : name_space;
}

}  // namespace

std::promise<void> OwnChanges::BeginFetch() {
  std::promise<void> ended;
  const MutexLock lock(mutex_);
  std::erase_if(fetches_, [](const std::shared_future<void>& fetch) {
    return fetch.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  fetches_.emplace_back(ended.get_future());
  return ended;
}

void OwnChanges::AwaitFetches(absl::Time deadline) {
  std::vector<std::shared_future<void>> fetches;
  {
    const MutexLock lock(mutex_);
    fetches = fetches_;
  }
  for (const auto& fetch : fetches) fetch.wait_until(absl::ToChronoTime(deadline));
}

void OwnChanges::Note(const std::string& name_space, int64_t revision) {
  count_.fetch_add(1, std::memory_order_release);
  if (revision == 0) return;
  const MutexLock lock(mutex_);
  int64_t& latest = revisions_[Canonical(name_space)];
  latest = std::max(latest, revision);
}

int64_t OwnChanges::Revision(const std::string& name_space) {
  const MutexLock lock(mutex_);
  const auto found = revisions_.find(Canonical(name_space));
  return found == revisions_.end() ? 0 : found->second;
}

}  // namespace tensorand::client
