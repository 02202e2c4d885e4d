#include "client/cli/operand_flags.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/npy_file.h"
#include "client/cli/parse.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::cli {
namespace {

// Splits nested lists into their numbers' texts, and works out their shape.
absl::StatusOr<std::vector<std::string_view>> Flatten(std::string_view field, std::string_view text,
                                                      Shape& shape) {
  const absl::Status ragged =
      InvalidField(field, Quoted(text), " is not a list such as [[1, 2], [3, 4]]");
  std::vector<std::string_view> items;
  std::vector<int64_t> open;  // how many entries each list has so far
  size_t depth_of_numbers = 0;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    const std::string_view token =
        text.substr(0, std::max<size_t>(text.find_first_of("[], \t\r\n"), 1));
    text.remove_prefix(token.size());
    if (open.empty() && (token != "[" || !shape.empty())) return ragged;
    if (token == ",") continue;
    if (token == "]") {
      int64_t& size = shape[open.size() - 1];
      if (size >= 0 && size != open.back()) return ragged;
      size = open.back();
      open.pop_back();
      continue;
    }
    if (!open.empty()) ++open.back();
    if (token == "[") {
      open.push_back(0);
      shape.resize(std::max(shape.size(), open.size()), -1);
      continue;
    }
    if (!items.empty() && depth_of_numbers != open.size()) return ragged;
    depth_of_numbers = open.size();
    items.push_back(token);
  }
  if (!open.empty() || (!items.empty() && depth_of_numbers != shape.size())) return ragged;
  return items;
}

template <typename T>
absl::StatusOr<Numbers> ParseList(std::string_view field, std::string_view text,
                                  absl::StatusOr<T> (*parse)(std::string_view, std::string_view)) {
  Shape shape;
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<std::string_view> items,
                             Flatten(field, text, shape));
  std::vector<T> values;
  for (const std::string_view item : items) {
    TENSORAND_ASSIGN_OR_RETURN(values.emplace_back(), parse(field, item));
  }
  return Numbers{std::move(shape), std::move(values)};
}

bool NamesFile(std::string_view text) { return absl::EndsWithIgnoreCase(text, ".npy"); }

}  // namespace

bool NamesTensor(std::string_view text) {
  return NamesFile(text) || absl::StripLeadingAsciiWhitespace(text).starts_with('[');
}

absl::StatusOr<Operand> ParseOperand(const Distribution& distribution, std::string_view parameter,
                                     std::string_view text) {
  const std::string inclusive = absl::StrCat(parameter, kInclusive);
  const bool ends_range = FindSlot(distribution, inclusive).ok();
  const std::string name = ends_range ? inclusive : std::string(parameter);
  TENSORAND_ASSIGN_OR_RETURN(const OperandSlot slot, FindSlot(distribution, name));
  TENSORAND_ASSIGN_OR_RETURN(Numbers numbers,
                             NamesFile(text) ? ReadNpy(parameter, std::string(text))
                             : slot.integers ? ParseList(parameter, text, ParseInteger)
                                             : ParseList(parameter, text, ParseReal));
  if (!slot.integers) {
    const auto widen = [](const auto& values) {
      return std::vector<double>(values.begin(), values.end());
    };
    return Operand::Of(name, numbers.shape, std::visit(widen, numbers.values));
  }
  auto* integers = std::get_if<std::vector<int64_t>>(&numbers.values);
  if (integers == nullptr) return InvalidField(parameter, "must have integers");
  for (int64_t& value : *integers) {
    if (ends_range && __builtin_sub_overflow(value, 1, &value))
      return InvalidField(parameter, "has no integer below it");
  }
  return Operand::Of(name, numbers.shape, *integers);
}

}  // namespace tensorand::cli
