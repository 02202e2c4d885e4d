#include "kernels/streams/engines/rules.h"

#include <limits>

#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

absl::Status CheckFitsInt(std::string_view field, absl::int128 value, std::string_view framework) {
  if (value >= std::numeric_limits<int32_t>::min() &&
      value <= std::numeric_limits<int32_t>::max()) {
    return absl::OkStatus();
  }
  return InvalidField(field, value, " does not fit the 32-bit integer that ", framework, " takes");
}

}  // namespace

absl::Status UseOpSeed(int64_t op_seed, Recipe& recipe) {
  recipe.start.seed = static_cast<uint64_t>(op_seed);
  recipe.start.position = {};
  recipe.op_seeded = true;
  return CheckOpSeeded(recipe);
}

absl::Status CheckOpSeeded(const Recipe& recipe) {
  if (recipe.start.position != Position{}) {
    return InvalidField("offset", "a draw from an op seed has no offset and no engine");
  }
  return CheckFitsInt("op_seed", static_cast<int64_t>(recipe.start.seed), recipe.start.stream.name);
}

absl::Status CheckPermutationSize(const Recipe& recipe, int64_t longest) {
  if (ElementCount(recipe.tensor.shape) <= longest) return absl::OkStatus();
  return InvalidField("shape", "a ", recipe.start.stream.name, " permutation has at most ", longest,
                      " elements; the native stream has no limit");
}

absl::Status SeedTooNarrowToFork(std::string_view stream) {
  return FieldError(absl::StatusCode::kFailedPrecondition, "stream", stream,
                    " uses only 32 bits of its seed, so its forks could collide");
}

absl::Status CheckIntBounds(const RandInt& randint, std::string_view framework) {
  TENSORAND_RETURN_IF_ERROR(CheckFitsInt("low", randint.low, framework));
  return CheckFitsInt("high", randint.high, framework);
}

absl::Status CheckFloatWidth(const Uniform& uniform, DType dtype) {
  constexpr double kLargestFloat = std::numeric_limits<float>::max();
  if (LargestFinite(dtype) > kLargestFloat) return absl::OkStatus();
  const float width = static_cast<float>(uniform.high) - static_cast<float>(uniform.low);
  return width <= kLargestFloat ? absl::OkStatus() : TooWide(uniform, DType::kFloat32);
}

absl::Status TooWide(const Uniform& uniform, DType dtype) {
  return InvalidField("high", "the distance from ", Shortest(uniform.low), " to ",
                      Shortest(uniform.high), " overflows ", Name(dtype),
                      "; the native stream can draw it");
}

}  // namespace tensorand::frameworks
