#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

inline absl::StatusOr<Arithmetic> ParseArithmetic(std::string_view field, std::string_view text) {
  if (text == "portable") return Arithmetic::kPortable;
  if (text == "hardware") return Arithmetic::kHardware;
  return InvalidField(field, Quoted(text), " is neither portable nor hardware");
}

}  // namespace tensorand
