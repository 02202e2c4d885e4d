// Paddle's draws in which a value depends on a whole row: multinomial and Dirichlet. The tensor's
// operands must outlive these sequences.
#pragma once

#include <memory>

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/paddle/fractions.h"

namespace tensorand::frameworks {

// The CPU's multinomial, which looks a fraction up in the running sums of a row's weights.
std::unique_ptr<Sequence> OpenPaddleCategorical(const TensorSpec& tensor, const Twister64& engine);
Cost CostOfPaddleCategorical(const Recipe& recipe);

// A GPU's, without replacement. `exponentials` has one for each weight of each row.
std::unique_ptr<Sequence> OpenPaddleRace(const TensorSpec& tensor,
                                         std::unique_ptr<Kernel> exponentials);
Cost CostOfPaddleRace(const Recipe& recipe);

// Divides the values of `gammas` by their rows' sums.
template <typename Real>
std::unique_ptr<Sequence> OpenPaddleDirichlet(const TensorSpec& tensor, const Twister64& engine,
                                              FrameworkCall<PaddleFractions<Real>> gammas);
Cost CostOfPaddleDirichlet(const Recipe& recipe);

}  // namespace tensorand::frameworks
