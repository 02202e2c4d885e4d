#pragma once

#include <filesystem>
#include <optional>

namespace tensorand {

// The cores that this process may run on, or fewer if its control group limits its CPU time.
int UsableCores();

// The tightest CPU quota of this process's control group and those above it, in cores, rounded up.
// `root` is where /proc and /sys are.
std::optional<int> CpuQuota(const std::filesystem::path& root = "/");

}  // namespace tensorand
