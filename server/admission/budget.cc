#include "server/admission/budget.h"

#include "kernels/base/errors.h"

namespace tensorand::server {

absl::StatusOr<Budget::Charge> Budget::Take(int64_t amount) {
  const int64_t ceiling = terms_.total - (amount <= terms_.small ? 0 : terms_.kept_for_small);
  for (int64_t used = used_; amount <= ceiling - used;) {
    if (used_.compare_exchange_weak(used, used + amount)) return Charge(this, {amount});
  }
  return FieldError(absl::StatusCode::kResourceExhausted, "server", "the call needs ", amount,
                    " more, which does not fit the limit of ", terms_.total, " ", terms_.unit);
}

}  // namespace tensorand::server
