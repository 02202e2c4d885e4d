#include "kernels/distributions/distribution.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "kernels/base/choices.h"

namespace tensorand {
namespace {

struct AnyValue {
  template <typename T>
  operator T() const;
};

template <typename D, typename... Values>
constexpr size_t MemberCount() {
  if constexpr (requires { D{Values{}..., AnyValue{}}; }) {
    return MemberCount<D, Values..., AnyValue>();
  } else {
    return sizeof...(Values);
  }
}

// A member that is not listed would be lost on the wire, and so would one that shares its entry.
template <typename D>
constexpr bool ListsEachMemberOnce() {
  return std::apply(
      [](const auto&... parameters) {
        [[maybe_unused]] const D defaults;
        const std::array<const void*, sizeof...(parameters)> members = {
            &(defaults.*parameters.member)...};
        const auto once = [&](const void* member) {
          return std::ranges::count(members, member) == 1;
        };
        return members.size() == MemberCount<D>() && std::ranges::all_of(members, once);
      },
      D::Parameters());
}

template <typename D>
Distribution Checked() {
  static_assert(ListsEachMemberOnce<D>(), "Parameters() must list each member once");
  if constexpr (native::HasSampler<D>) {
    static_assert(std::ranges::count(D::kNativeDTypes, D::kDefaultDType) == 1,
                  "kNativeDTypes must have kDefaultDType");
  }
  return D{};
}

}  // namespace

std::string_view Name(const Distribution& distribution) {
  return std::visit([]<typename D>(const D&) { return D::kName; }, distribution);
}

DType DefaultDType(const Distribution& distribution) {
  return std::visit([]<typename D>(const D&) { return D::kDefaultDType; }, distribution);
}

RowForm RowFormOf(const Distribution& distribution) {
  return std::visit([]<typename D>(const D&) { return kRowFormOf<D>; }, distribution);
}

std::vector<Distribution> EveryDistribution() {
  return []<typename... D>(const std::variant<D...>&) {
    return std::vector<Distribution>{Checked<D>()...};
  }(Distribution{});
}

absl::StatusOr<Distribution> DistributionNamed(std::string_view name) {
  const std::string plain = absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
  std::vector<std::string_view> names;
  for (const Distribution& distribution : EveryDistribution()) {
    if (names.emplace_back(Name(distribution)) == plain) return distribution;
  }
  return NotOneOf("distribution", name, names);
}

}  // namespace tensorand
