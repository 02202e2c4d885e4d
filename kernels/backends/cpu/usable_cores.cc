#include "kernels/backends/cpu/usable_cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace tensorand {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();

// No limit is "max" in version 2 of control groups, and -1 in version 1.
int QuotaOf(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return kUnlimited;
  return static_cast<int>(std::min<int64_t>((quota + period - 1) / period, kUnlimited));
}

}  // namespace

std::optional<int> CpuQuota(const std::filesystem::path& root) {
  int cores = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // ID:CONTROLLERS:PATH, with no controllers in version 2.
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && !absl::StrContains(absl::StrCat(",", fields[1], ","), ",cpu,"))
      continue;
    // A container sees its own group at the top, whatever the path says.
    std::filesystem::path group = root / "sys/fs/cgroup" / fields[1];
    cores = std::min(cores, QuotaOf(group));
    for (const std::string_view name : absl::StrSplit(fields[2], '/', absl::SkipEmpty())) {
      cores = std::min(cores, QuotaOf(group /= name));
    }
  }
  return cores == kUnlimited ? std::nullopt : std::optional(cores);
}

int UsableCores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores, CpuQuota().value_or(cores));
}

}  // namespace tensorand
