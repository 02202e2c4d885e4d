// `run` and `diff` belong to the Python package, and this process becomes it.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace tensorand::cli {

// Returns only if Python cannot be started.
absl::Status HandToPython(std::vector<std::string> arguments);

}  // namespace tensorand::cli
