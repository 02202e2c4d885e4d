#include "server/admission/budget.h"

#include <algorithm>

#include "kernels/base/errors.h"

namespace tensorand::server {

absl::StatusOr<Budget::Charge> Budget::Take(int64_t amount, const Party& party) {
  const MutexLock lock(mutex_);
  const int64_t free = terms_.total - used_;
  const auto has_little = [&](const Holdings& holdings, uint64_t key) {
    const auto held = holdings.find(key);
    return amount <= std::max<int64_t>(free / 4, 1) - (held == holdings.end() ? 0 : held->second);
  };
  const bool fits = amount <= free - terms_.kept ||
                    (amount <= free &&
                     (amount <= terms_.small ||
                      (has_little(of_connections_, party.connection) &&
                       (amount <= free - terms_.kept / 2 || has_little(of_spaces_, party.space)))));
  if (!fits) {
    return WithReason(
        "OVERLOADED",
        FieldError(absl::StatusCode::kResourceExhausted, "server", "the call needs ", amount,
                   " more, which does not fit ", amount <= free ? "its share of " : "",
                   "the limit of ", terms_.total, " ", terms_.unit));
  }
  used_ += amount;
  of_connections_[party.connection] += amount;
  of_spaces_[party.space] += amount;
  return Charge(this, {amount, party});
}

void Budget::GiveBack(int64_t amount, const Party& party) {
  const MutexLock lock(mutex_);
  used_ -= amount;
  const auto lower = [amount](auto& amounts, auto owner) {
    amounts[owner] -= amount;
    if (amounts[owner] == 0) amounts.erase(owner);
  };
  lower(of_connections_, party.connection);
  lower(of_spaces_, party.space);
}

int64_t Budget::used() const {
  const MutexLock lock(mutex_);
  return used_;
}

}  // namespace tensorand::server
