#include "server/store/transaction.h"

#include <algorithm>
#include <ranges>

#include "kernels/base/errors.h"
#include "server/store/seal.h"

namespace tensorand::server {

absl::StatusOr<std::optional<std::string>> Transaction::Get(std::string_view key) {
  auto known = known_.find(key);
  if (known == known_.end()) {
    const std::string wanted(key);
    TENSORAND_RETURN_IF_ERROR(Prefetch({&wanted, 1}));
    known = known_.find(key);
  }
  keys_read_.push_back(known->first);
  const std::optional<std::string>& sealed = known->second.sealed;
  if (!sealed) return std::nullopt;
  TENSORAND_ASSIGN_OR_RETURN(const std::string_view value, Unsealed(key, *sealed));
  return std::string(value);
}

absl::StatusOr<std::vector<Entry>> Transaction::Scan(std::string_view begin, std::string_view end,
                                                     size_t limit) {
  if (begin >= end) return std::vector<Entry>{};
  auto written = std::ranges::subrange(known_.lower_bound(begin), known_.lower_bound(end)) |
                 std::views::filter([](const auto& known) { return known.second.written; });
  const size_t erased =
      std::ranges::count_if(written, [](const auto& known) { return !known.second.sealed; });
  absl::StatusOr<std::vector<Entry>> scanned =
      storage_.Scan(std::string(begin), std::string(end), limit + erased);
  storage_failure_.Update(scanned.status());
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> stored, std::move(scanned));

  std::map<std::string_view, std::string_view> merged;
  for (const auto& [key, sealed] : stored) merged.emplace_hint(merged.end(), key, sealed);
  for (const auto& [key, known] : written) {
    if (known.sealed) {
      merged[key] = *known.sealed;
    } else {
      merged.erase(key);
    }
  }
  std::vector<Entry> entries;
  for (const auto& [key, sealed] : merged) {
    if (entries.size() == limit) break;
    TENSORAND_ASSIGN_OR_RETURN(const std::string_view value, Unsealed(key, sealed));
    entries.push_back({std::string(key), std::string(value)});
  }
  return entries;
}

absl::Status Transaction::Prefetch(std::span<const std::string> keys) {
  Keys unknown;
  for (const std::string& key : keys) {
    if (!known_.contains(key)) unknown.push_back(key);
  }
  if (unknown.empty()) return absl::OkStatus();
  absl::StatusOr<Values> values = storage_.Get(unknown);
  storage_failure_.Update(values.status());
  if (!values.ok()) return values.status();
  Learn(std::move(unknown), *std::move(values));
  return absl::OkStatus();
}

void Transaction::Learn(Keys keys, Values values) {
  for (size_t i = 0; i < keys.size(); ++i) {
    known_.try_emplace(std::move(keys[i]), Known{std::move(values[i])});
  }
}

void Transaction::Put(std::string_view key, std::string value) {
  Replace(key, Sealed(key, std::move(value)));
}

void Transaction::Erase(std::string_view key) { Replace(key, std::nullopt); }

void Transaction::Replace(std::string_view key, std::optional<std::string> sealed) {
  const auto [known, added] = known_.try_emplace(std::string(key));
  Known before = std::exchange(known->second, {std::move(sealed), /*written=*/true});
  undo_.emplace_back(known, added ? std::nullopt : std::optional(std::move(before)));
}

absl::Status Transaction::Attempt(absl::FunctionRef<absl::Status(Transaction&)> body) {
  undo_.clear();
  keys_read_.clear();
  TENSORAND_RETURN_IF_ERROR(storage_failure_);
  absl::Status status = body(*this);
  if (status.ok()) return status;
  keys_read_.clear();
  for (auto& [known, before] : std::views::reverse(undo_)) {
    if (before) {
      known->second = *std::move(before);
    } else {
      known_.erase(known);
    }
  }
  return status;
}

absl::Status Transaction::Commit(bool& wrote) {
  std::vector<Write> writes;
  for (auto& [key, known] : known_) {
    if (known.written) writes.push_back({key, std::move(known.sealed)});
  }
  wrote = storage_failure_.ok() && !writes.empty();
  if (wrote) return storage_.Commit(std::move(writes));
  storage_.Rollback();
  return storage_failure_;
}

}  // namespace tensorand::server
