#include "server/store/postgresql_receipts.h"

#include "absl/strings/str_cat.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "server/store/postgresql_tables.h"

namespace tensorand::server::postgresql {

Receipts::Receipts(size_t sessions) : acknowledged_{.commits = std::vector<int64_t>(sessions)} {
  const uint64_t replica = SystemEntropy();
  for (size_t session = 0; session < sessions; ++session) {
    keys_.push_back(absl::StrCat(kFirstOwnKey, "receipt ", absl::Hex(replica), " ", session));
  }
}

Receipts::Acknowledged Receipts::acknowledged() const {
  const MutexLock lock(mutex_);
  return acknowledged_;
}

absl::StatusOr<bool> Receipts::AreKept(const Acknowledged& before, int64_t epoch,
                                       std::span<const std::optional<std::string>> records) {
  if (before.epoch > epoch) return false;
  if (before.epoch < epoch) {
    const MutexLock lock(mutex_);
    if (acknowledged_.epoch < epoch) acknowledged_ = {epoch, std::vector<int64_t>(keys_.size())};
    return true;
  }
  for (size_t session = 0; session < keys_.size(); ++session) {
    TENSORAND_ASSIGN_OR_RETURN(const int64_t stored, ReadCount(keys_[session], records[session]));
    if (stored < before.commits[session]) return false;
  }
  return true;
}

void Receipts::Acknowledge(int64_t epoch, size_t session, int64_t commit) {
  const MutexLock lock(mutex_);
  if (acknowledged_.epoch == epoch) acknowledged_.commits[session] = commit;
}

}  // namespace tensorand::server::postgresql
