// paddle.binomial, which is PyTorch's algorithm with a count that the dtype does not round.
#pragma once

#include "kernels/streams/torch/binomial.h"

namespace tensorand::frameworks {

template <typename T, typename Randoms>
TENSORAND_INLINE T PaddleBinomial(Randoms randoms, const Binomial& binomial) {
  using Real = typename Randoms::Real;
  const auto n = static_cast<Real>(binomial.n);
  const auto p = static_cast<Real>(binomial.p);
  const auto rarer = static_cast<T>(TorchBinomial<Real>::CountRarer(randoms, n, p));
  return p > Real{0.5} ? static_cast<T>(n) - rarer : rarer;
}

}  // namespace tensorand::frameworks
