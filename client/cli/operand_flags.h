#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/distributions/distribution.h"
#include "kernels/tensor/operand.h"

namespace tensorand::cli {

// Whether a parameter's flag gives a tensor: a list such as [[1, 2], [3, 4]], or a .npy file.
bool NamesTensor(std::string_view text);

// `parameter` is the flag's name. An end of a range comes to be inclusive, and named as on the
// wire.
absl::StatusOr<Operand> ParseOperand(const Distribution& distribution, std::string_view parameter,
                                     std::string_view text);

}  // namespace tensorand::cli
