// The flags that choose a distribution. They follow from the files in kernels/distributions.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/parse.h"
#include "kernels/tensor/operand.h"

namespace tensorand::cli {

struct DistributionFlags {
  std::string name;
  std::map<std::string, Flag> parameters;  // by name, without dashes
};

struct ParameterFlag {
  std::string name;
  std::string help;
};

// One for each name that any distribution gives a parameter.
std::vector<ParameterFlag> ParameterFlags();
std::string DistributionHelp();

// The parameters that are tensors go to `operands`.
absl::StatusOr<Distribution> ParseDistribution(const DistributionFlags& flags,
                                               std::vector<Operand>& operands);

}  // namespace tensorand::cli
