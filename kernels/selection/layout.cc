#include "kernels/selection/layout.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

// In the enum's order, with our own name first.
constexpr std::array<std::array<std::string_view, 3>, 3> kNames = {{
    {"row-major", "c", "nchw"},
    {"column-major", "f", "fortran"},
    {"channels-last", "nhwc", "ndhwc"},
}};

}  // namespace

std::string_view Name(Layout layout) { return kNames[static_cast<size_t>(layout) - 1].front(); }

absl::StatusOr<Layout> ParseLayout(std::string_view text) {
  const std::string name =
      absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)), {{"_", "-"}});
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (std::ranges::count(kNames[i], name) > 0) return static_cast<Layout>(i + 1);
  }
  return InvalidField("layout", Quoted(text), " is not row-major, column-major or channels-last");
}

absl::StatusOr<std::vector<size_t>> MemoryOrder(Layout layout, size_t rank) {
  std::vector<size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::kColumnMajor) std::ranges::reverse(order);
  if (layout == Layout::kChannelsLast) {
    if (rank < 3) return InvalidField("layout", "channels-last needs 3 dimensions, not ", rank);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

}  // namespace tensorand
