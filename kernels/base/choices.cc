#include "kernels/base/choices.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

// An edit adds, drops or changes a letter, or swaps two neighbours.
bool IsWithin(size_t edits, std::string_view a, std::string_view b) {
  const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() || b.empty()) return a.size() + b.size() <= edits;
  if (edits-- == 0) return false;
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return IsWithin(edits, a.substr(1), b) || IsWithin(edits, a, b.substr(1)) ||
         IsWithin(edits, a.substr(1), b.substr(1)) ||
         (swapped && IsWithin(edits, a.substr(2), b.substr(2)));
}

}  // namespace

std::string Suggestion(std::string_view given, std::span<const std::string_view> names) {
  constexpr size_t kLeastForTwoEdits = 7;
  const std::string lowered = absl::AsciiStrToLower(given);
  for (size_t edits = 0; edits <= (given.size() < kLeastForTwoEdits ? 1 : 2); ++edits) {
    for (const std::string_view name : names) {
      if (IsWithin(edits, lowered, name)) return absl::StrCat("; did you mean ", name, "?");
    }
  }
  return "";
}

absl::Status NotOneOf(std::string_view field, std::string_view given,
                      std::span<const std::string_view> names) {
  return InvalidField(field, Quoted(given), " is not one of ", absl::StrJoin(names, ", "),
                      Suggestion(given, names));
}

}  // namespace tensorand
