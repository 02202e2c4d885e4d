#include "kernels/backends/cpu/usable_cores.h"

#include <fstream>
#include <map>
#include <string>

#include "gtest/gtest.h"

namespace tensorand {
namespace {

// Lays out /proc/self/cgroup, and `files` under /sys/fs/cgroup.
std::optional<int> QuotaWith(const std::string& groups, std::map<std::string, std::string> files) {
  const std::filesystem::path root = testing::TempDir() + "/control-groups";
  std::filesystem::remove_all(root);
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  return CpuQuota(root);
}

TEST(CpuQuota, IsRoundedUpToWholeCores) {
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "10000 100000"}}), 1);
}

TEST(CpuQuota, IsTheTightestOnTheWayDown) {
  EXPECT_EQ(QuotaWith("0::/pod/server", {{"pod/cpu.max", "200000 100000"},
                                         {"pod/server/cpu.max", "800000 100000"},
                                         {"other/cpu.max", "100000 100000"}}),
            2);
}

TEST(CpuQuota, IsFoundInAVersionOneContainer) {
  EXPECT_EQ(QuotaWith("5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a",
                      {{"cpu,cpuacct/cpu.cfs_quota_us", "400000"},
                       {"cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            4);
}

TEST(CpuQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(
      QuotaWith("4:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
      std::nullopt);
  EXPECT_EQ(QuotaWith("", {}), std::nullopt);
}

}  // namespace
}  // namespace tensorand
