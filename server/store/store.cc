#include "server/store/store.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <ranges>

#include "absl/strings/escaping.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr size_t kSealBytes = sizeof(uint32_t);

std::string SealOf(std::string_view key, std::string_view value) {
  const uint32_t crc = crc32c::Extend(crc32c::Crc32c(key.data(), key.size()),
                                      reinterpret_cast<const uint8_t*>(value.data()), value.size());
  return {reinterpret_cast<const char*>(&crc), kSealBytes};
}

absl::Status CheckSeal(std::string_view key, std::string_view sealed) {
  const std::string_view value = sealed.substr(0, sealed.size() - kSealBytes);
  if (sealed.size() >= kSealBytes && sealed.ends_with(SealOf(key, value))) return absl::OkStatus();
  return FieldError(absl::StatusCode::kDataLoss, "state", "the stored record ",
                    absl::CHexEscape(key.substr(0, 80)), " is damaged");
}

std::string Unsealed(std::string_view sealed) {
  return std::string(sealed.substr(0, sealed.size() - kSealBytes));
}

}  // namespace

absl::StatusOr<std::optional<std::string>> Transaction::Get(std::string_view key) {
  auto slot = slots_.lower_bound(key);
  if (slot == slots_.end() || slot->first != key) {
    absl::StatusOr<std::optional<std::string>> stored = storage_.Get(key);
    storage_failure_.Update(stored.status());
    TENSORAND_ASSIGN_OR_RETURN(std::optional<std::string> sealed, std::move(stored));
    if (sealed) TENSORAND_RETURN_IF_ERROR(CheckSeal(key, *sealed));
    slot = slots_.emplace_hint(slot, key, Slot{std::move(sealed)});
  }
  const std::optional<std::string>& sealed = slot->second.sealed;
  if (!sealed) return std::nullopt;
  return Unsealed(*sealed);
}

absl::StatusOr<std::vector<Entry>> Transaction::Scan(std::string_view begin, std::string_view end,
                                                     size_t limit) {
  if (begin >= end) return std::vector<Entry>{};
  const std::ranges::subrange known(slots_.lower_bound(begin), slots_.lower_bound(end));
  const size_t erased = std::ranges::count_if(
      known, [](const auto& slot) { return slot.second.written && !slot.second.sealed; });
  absl::StatusOr<std::vector<Entry>> scanned = storage_.Scan(begin, end, limit + erased);
  storage_failure_.Update(scanned.status());
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> stored, std::move(scanned));

  std::map<std::string_view, std::string_view> merged;
  for (const auto& [key, sealed] : stored) {
    TENSORAND_RETURN_IF_ERROR(CheckSeal(key, sealed));
    merged.emplace_hint(merged.end(), key, sealed);
  }
  for (const auto& [key, slot] : known) {
    if (slot.sealed) {
      merged[key] = *slot.sealed;
    } else {
      merged.erase(key);
    }
  }
  std::vector<Entry> entries;
  for (const auto& [key, sealed] : merged) {
    if (entries.size() == limit) break;
    entries.push_back({std::string(key), Unsealed(sealed)});
  }
  return entries;
}

absl::Status Transaction::Prefetch(std::span<const std::string_view> keys) {
  storage_failure_.Update(storage_.Prefetch(keys));
  return storage_failure_;
}

void Transaction::Put(std::string_view key, std::string value) {
  value += SealOf(key, value);
  Replace(key, std::move(value));
}

void Transaction::Erase(std::string_view key) { Replace(key, std::nullopt); }

void Transaction::Replace(std::string_view key, std::optional<std::string> sealed) {
  const auto [slot, added] = slots_.try_emplace(std::string(key));
  Slot before = std::exchange(slot->second, {std::move(sealed), /*written=*/true});
  undo_.emplace_back(slot, added ? std::nullopt : std::optional(std::move(before)));
}

absl::Status Transaction::Attempt(absl::FunctionRef<absl::Status(Transaction&)> body) {
  TENSORAND_RETURN_IF_ERROR(storage_failure_);
  undo_.clear();
  absl::Status status = body(*this);
  if (status.ok()) return status;
  for (auto& [slot, before] : std::views::reverse(undo_)) {
    if (before) {
      slot->second = *std::move(before);
    } else {
      slots_.erase(slot);
    }
  }
  return status;
}

absl::Status Transaction::Commit(bool& wrote) {
  std::vector<Write> writes;
  for (const auto& [key, slot] : slots_) {
    if (slot.written) writes.push_back({key, slot.sealed});
  }
  wrote = storage_failure_.ok() && !writes.empty();
  if (wrote) return storage_.Commit(writes);
  storage_.Rollback();
  return storage_failure_;
}

struct Store::Waiter {
  absl::FunctionRef<absl::Status(Transaction&)> body;
  std::string_view expected_key;
  absl::Status status;
  bool done = false;  // guarded by the store's mutex
  std::condition_variable woken;
};

// Callers queue while a commit is under way. The first of them then leads: it runs all of their
// bodies and commits once, so a slow disk makes groups larger and not callers slower.
absl::Status Store::Transact(absl::FunctionRef<absl::Status(Transaction&)> body,
                             std::string_view expected_key) {
  Waiter self{.body = body, .expected_key = expected_key};
  std::unique_lock lock(mutex_);
  queue_.push_back(&self);
  self.woken.wait(lock, [&] { return self.done || (!has_leader_ && queue_.front() == &self); });
  if (self.done) return self.status;

  has_leader_ = true;
  const std::vector<Waiter*> group = std::exchange(queue_, {});
  lock.unlock();
  RunGroup(group);
  lock.lock();
  has_leader_ = false;
  if (!queue_.empty()) queue_.front()->woken.notify_one();
  for (Waiter* member : group) {
    member->done = true;
    member->woken.notify_one();
  }
  return self.status;
}

size_t Store::queue_depth() {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

void Store::RunGroup(const std::vector<Waiter*>& group) noexcept {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::string_view> expected;
  for (const Waiter* member : group) {
    if (!member->expected_key.empty()) expected.push_back(member->expected_key);
  }
  GroupReport report{.callers = group.size(), .outcome = storage_->Begin(expected)};
  if (report.outcome.ok()) {
    Transaction transaction(*storage_);
    for (Waiter* member : group) member->status = transaction.Attempt(member->body);
    report.outcome = transaction.Commit(report.wrote);
  }
  report.time = absl::FromChrono(std::chrono::steady_clock::now() - start);
  if (observer_) observer_(report);
  // Even a reader or a refusal may have depended on a write that was not kept.
  if (report.outcome.ok()) return;
  for (Waiter* member : group) member->status = report.outcome;
}

absl::Status Store::Verify() {
  constexpr size_t kPage = 4096;
  std::string begin;
  for (bool more = true; more;) {
    TENSORAND_RETURN_IF_ERROR(Transact([&](Transaction& transaction) -> absl::Status {
      TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> page,
                                 transaction.Scan(begin, "\xFF", kPage));
      more = page.size() == kPage;
      if (more) begin = After(page.back().key);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

std::string PastPrefix(std::string prefix) {
  while (prefix.back() == '\xFF') prefix.pop_back();
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

}  // namespace tensorand::server
