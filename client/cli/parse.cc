#include "client/cli/parse.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tensorand::cli {
namespace {

template <typename T>
absl::StatusOr<T> ParseWithin(std::string_view field, std::string_view text) {
  using Limits = std::numeric_limits<T>;
  TENSORAND_ASSIGN_OR_RETURN(const absl::int128 value, ParseWide(field, text));
  if (value >= Limits::min() && value <= Limits::max()) return static_cast<T>(value);
  return InvalidField(field, value, " is not from ", Limits::min(), " to ", Limits::max());
}

std::string_view WithoutBrackets(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  while ((text.starts_with('[') && text.ends_with(']')) ||
         (text.starts_with('(') && text.ends_with(')'))) {
    text = absl::StripAsciiWhitespace(text.substr(1, text.size() - 2));
  }
  return text;
}

}  // namespace

absl::StatusOr<absl::int128> ParseWide(std::string_view field, std::string_view text) {
  std::string digits =
      absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)), {{"_", ""}});
  absl::int128 value = 0;
  if (digits.starts_with("0x") && absl::SimpleHexAtoi(digits, &value)) return value;
  if (const size_t e = digits.find('e'); e != std::string::npos && e > 0) {
    constexpr unsigned kMostZeros = 30;
    unsigned zeros = 0;
    if (absl::SimpleAtoi(digits.substr(e + 1), &zeros) && zeros <= kMostZeros) {
      digits = digits.substr(0, e) + std::string(zeros, '0');
    }
  }
  if (absl::SimpleAtoi(digits, &value)) return value;
  return InvalidField(field, Quoted(text), " is not an integer");
}

absl::StatusOr<int64_t> ParseInteger(std::string_view field, std::string_view text) {
  return ParseWithin<int64_t>(field, text);
}

absl::StatusOr<uint64_t> ParseUnsigned(std::string_view field, std::string_view text) {
  return ParseWithin<uint64_t>(field, text);
}

absl::StatusOr<client::OwnSeed> ParseSeed(std::string_view text, std::string_view stream) {
  client::OwnSeed own{.stream = std::string(stream)};
  if (text.find_first_of("[(,") != std::string_view::npos) {
    for (const std::string_view item : Items(text)) {
      TENSORAND_ASSIGN_OR_RETURN(own.words.emplace_back(), ParseWithin<uint32_t>("seed", item));
    }
    if (own.words.empty()) return InvalidField("seed", "is an empty list");
    return own;
  }
  const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(stream));
  const auto is = [&](std::string_view one) {
    return name.substr(0, name.find_first_of("@:")) == one;
  };
  if (is("python") && text.starts_with('-')) text.remove_prefix(1);  // as random.seed drops it
  const absl::StatusOr<int64_t> narrow = ParseInteger("seed", text);
  if (narrow.ok() && (is("torch-cpu") || is("torch-cuda") || is("jax"))) {
    own.seed = static_cast<uint64_t>(*narrow);
  } else if (absl::uint128 wide = 0;
             (is("numpy") || is("python")) && absl::SimpleAtoi(text, &wide) && wide > 0) {
    for (; wide > 0; wide >>= 32) own.words.push_back(static_cast<uint32_t>(wide));
  } else {
    TENSORAND_ASSIGN_OR_RETURN(own.seed, ParseUnsigned("seed", text));
  }
  return own;
}

absl::StatusOr<double> ParseReal(std::string_view field, std::string_view text) {
  double value = 0;
  if (absl::SimpleAtod(text, &value)) return value;
  return InvalidField(field, Quoted(text), " is not a number");
}

absl::StatusOr<absl::Duration> ParseTime(std::string_view field, std::string_view text) {
  absl::Duration value;
  if (absl::ParseDuration(absl::StripAsciiWhitespace(text), &value) &&
      value >= absl::ZeroDuration()) {
    return value;
  }
  return InvalidField(field, Quoted(text), " is not a time such as 500ms, 90s or 2h");
}

std::vector<std::string_view> Items(std::string_view text) {
  text = WithoutBrackets(text);
  if (text.empty()) return {};
  std::vector<std::string_view> items = absl::StrSplit(absl::StripSuffix(text, ","), ',');
  std::ranges::transform(items, items.begin(),
                         [](std::string_view item) { return absl::StripAsciiWhitespace(item); });
  return items;
}

absl::StatusOr<std::vector<int64_t>> ParseIntegers(std::string_view field, std::string_view text) {
  std::vector<int64_t> values;
  for (const std::string_view item : Items(text)) {
    TENSORAND_ASSIGN_OR_RETURN(values.emplace_back(), ParseInteger(field, item));
  }
  return values;
}

absl::StatusOr<Shape> ParseShape(std::string_view field, std::string_view text) {
  text = absl::StripPrefix(absl::StripAsciiWhitespace(text), "torch.Size");
  // An empty variable in a script should not pass for a scalar.
  if (text.empty()) return InvalidField(field, "is empty; a scalar's is []");
  return ParseIntegers(field, absl::StrReplaceAll(text, {{"x", ","}, {"X", ","}, {"×", ","}}));
}

}  // namespace tensorand::cli
