// Reads values as people type them. An error starts with `field`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/requests.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/dtype.h"

namespace tensorand::cli {

// A flag's text, if it was given.
using Flag = std::optional<std::string>;

// Integers are exact: "1_000", "0x10" and "3e9" never pass through a double.
absl::StatusOr<absl::int128> ParseWide(std::string_view field, std::string_view text);
absl::StatusOr<int64_t> ParseInteger(std::string_view field, std::string_view text);
absl::StatusOr<uint64_t> ParseUnsigned(std::string_view field, std::string_view text);
// A number, or a list of words. On PyTorch's and JAX's streams a negative one is its two's
// complement, and on numpy it may have 128 bits.
absl::StatusOr<client::OwnSeed> ParseSeed(std::string_view text, std::string_view stream);
absl::StatusOr<double> ParseReal(std::string_view field, std::string_view text);
absl::StatusOr<absl::Duration> ParseTime(std::string_view field, std::string_view text);

// The items of "3,4", "[3, 4]", "(3,)" or "[]".
std::vector<std::string_view> Items(std::string_view text);
absl::StatusOr<std::vector<int64_t>> ParseIntegers(std::string_view field, std::string_view text);
// Also takes "3x4" and "torch.Size([3, 4])".
absl::StatusOr<Shape> ParseShape(std::string_view field, std::string_view text);

// Sets `out` if the flag was given.
template <typename Parser, typename Out>
absl::Status Read(std::string_view field, const Flag& flag, Parser parse, Out& out) {
  if (!flag) return absl::OkStatus();
  TENSORAND_ASSIGN_OR_RETURN(out, parse(field, *flag));
  return absl::OkStatus();
}

}  // namespace tensorand::cli
