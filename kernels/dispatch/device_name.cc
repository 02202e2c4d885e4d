#include "kernels/dispatch/device_name.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "kernels/base/errors.h"

namespace tensorand {

absl::StatusOr<DeviceName> DeviceName::Parse(std::string_view text, std::string_view field) {
  constexpr size_t kLongestKind = 32;
  constexpr int kOrdinals = 1024;
  const std::string lowered = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (lowered.empty()) return DeviceName{};
  const size_t colon = lowered.find(':');
  DeviceName name{.kind = lowered.substr(0, colon)};
  if (name.kind == "cuda") name.kind = kGpuKind;

  const bool kind_is_word =
      !name.kind.empty() && name.kind.size() <= kLongestKind &&
      std::ranges::all_of(name.kind, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  const bool has_number =
      colon == std::string::npos || absl::SimpleAtoi(lowered.substr(colon + 1), &name.ordinal);
  const int ordinals = name.kind == kCpuKind ? 1 : kOrdinals;
  if (!kind_is_word || !has_number || name.ordinal < 0 || name.ordinal >= ordinals) {
    return InvalidField(field, Quoted(text), " is not a device such as cpu or gpu:0");
  }
  return name;
}

std::string DeviceName::ToString() const {
  return kind == kCpuKind ? kind : absl::StrCat(kind, ":", ordinal);
}

}  // namespace tensorand
