#include "server/store/store_clock.h"

#include <array>
#include <cstdint>
#include <ctime>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

constexpr absl::Duration kLeastJump = absl::Seconds(1);

std::string BootId() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace

absl::Duration Uptime() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return absl::DurationFromTimespec(uptime);
}

StoreClock::StoreClock() : boot_id_(BootId()) {}

absl::StatusOr<StoreTime> StoreClock::Read(Transaction& transaction, absl::Time shown,
                                           absl::Duration uptime_before,
                                           absl::Duration uptime_after) {
  // The record also has its writer's boot time, by which the next process on that machine sees a
  // jump that was made while none ran.
  TENSORAND_ASSIGN_OR_RETURN(const std::optional<std::string> record, transaction.Get(kKey));
  int64_t jumped_micros = 0;
  int64_t boot_micros = 0;
  const std::string text = record.value_or("0 0 ");
  const std::array<std::string_view, 3> fields = absl::StrSplit(text, ' ');
  if (!absl::SimpleAtoi(fields[0], &jumped_micros) || !absl::SimpleAtoi(fields[1], &boot_micros)) {
    return StoreDamaged("the record of the store's clock is damaged");
  }
  const std::string_view boot_id = fields[2];

  const MutexLock lock(mutex_);
  if (!boot_time_ && !boot_id.empty() && boot_id == boot_id_) {
    boot_time_ = absl::FromUnixMicros(boot_micros);
  }
  absl::Time now = shown - absl::Microseconds(jumped_micros);
  const bool forward = boot_time_ && now > *boot_time_ + uptime_after + kLeastJump;
  const bool backward = boot_time_ && now < *boot_time_ + uptime_before - kLeastJump;
  const bool records = !boot_time_ || forward || backward;
  if (forward) now = *boot_time_ + uptime_after;
  boot_time_ = now - uptime_before;
  if (records) {
    transaction.Put(kKey, absl::StrCat(absl::ToInt64Microseconds(shown - now), " ",
                                       absl::ToUnixMicros(*boot_time_), " ", boot_id_));
  }
  return StoreTime{now, shown - now};
}

}  // namespace tensorand::server
