#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tensorand {

inline constexpr std::string_view kCpuKind = "cpu";
inline constexpr std::string_view kGpuKind = "gpu";

struct DeviceName {
  std::string kind = std::string(kCpuKind);
  int ordinal = 0;

  // Takes "cpu", "gpu", "gpu:N", "cuda", "cuda:N" and "KIND:N", in any case. Empty text is the
  // CPU. An error names `field`.
  static absl::StatusOr<DeviceName> Parse(std::string_view text, std::string_view field = "device");

  // "cpu" or "KIND:N".
  std::string ToString() const;

  bool operator==(const DeviceName&) const = default;
};

}  // namespace tensorand
