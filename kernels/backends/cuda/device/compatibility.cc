#include "kernels/backends/cuda/device/compatibility.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tensorand::cuda {
namespace {

std::string Version(int number) { return absl::StrCat(number / 1000, ".", number % 1000 / 10); }

}  // namespace

std::string WhyDriverIsUnusable(int driver, const Build& build) {
  const int oldest = build.toolkit / 1000 * 1000;
  if (driver >= oldest) return "";
  return absl::StrCat("the NVIDIA driver is too old: it supports CUDA ", Version(driver),
                      ", and Tensorand needs ", Version(oldest), " or later; update the driver");
}

std::string WhyCardIsUnusable(int architecture, int driver, const Build& build) {
  // Machine code also runs on the later minor versions of its family.
  const auto serves = [&](int built) {
    return built / 10 == architecture / 10 && built <= architecture;
  };
  if (std::ranges::any_of(build.architectures, serves)) return "";
  if (architecture >= build.ptx && driver >= build.toolkit) return "";
  std::string reason =
      absl::StrCat("it is sm_", architecture, ", and this build has kernels for sm_",
                   absl::StrJoin(build.architectures, ", sm_"));
  if (architecture < build.ptx) return reason;
  return absl::StrCat(reason, "; a driver for CUDA ", Version(build.toolkit),
                      " or later could compile them for it");
}

}  // namespace tensorand::cuda
