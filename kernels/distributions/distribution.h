// Every distribution. docs/development.md says how to add one.
#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/distributions/attention_dropout.h"
#include "kernels/distributions/bernoulli.h"
#include "kernels/distributions/beta.h"
#include "kernels/distributions/binomial.h"
#include "kernels/distributions/bits.h"
#include "kernels/distributions/categorical.h"
#include "kernels/distributions/cauchy.h"
#include "kernels/distributions/dirichlet.h"
#include "kernels/distributions/dropout.h"
#include "kernels/distributions/exponential.h"
#include "kernels/distributions/gamma.h"
#include "kernels/distributions/geometric.h"
#include "kernels/distributions/gumbel.h"
#include "kernels/distributions/laplace.h"
#include "kernels/distributions/log_normal.h"
#include "kernels/distributions/multinomial.h"
#include "kernels/distributions/normal.h"
#include "kernels/distributions/permutation.h"
#include "kernels/distributions/poisson.h"
#include "kernels/distributions/randint.h"
#include "kernels/distributions/sample.h"
#include "kernels/distributions/slope.h"
#include "kernels/distributions/threshold.h"
#include "kernels/distributions/truncated_normal.h"
#include "kernels/distributions/uniform.h"

namespace tensorand {

// New ones go at the end.
using Distribution = std::variant<  //
    Uniform,                        //
    RandInt,                        //
    Normal,                         //
    TruncatedNormal,                //
    Bernoulli,                      //
    Permutation,                    //
    Exponential,                    //
    Dropout,                        //
    Threshold,                      //
    RawBits,                        //
    Gamma,                          //
    Beta,                           //
    Poisson,                        //
    Binomial,                       //
    LogNormal,                      //
    Gumbel,                         //
    Laplace,                        //
    Dirichlet,                      //
    Categorical,                    //
    FlashAttentionDropout,          //
    EfficientAttentionDropout,      //
    CudnnAttentionDropout,          //
    Cauchy,                         //
    Geometric,                      //
    Slope,                          //
    Sample,                         //
    Multinomial                     //
    >;

std::string_view Name(const Distribution& distribution);
DType DefaultDType(const Distribution& distribution);

RowForm RowFormOf(const Distribution& distribution);

// One of each, with its defaults.
std::vector<Distribution> EveryDistribution();

// The distribution of this name, in any case and with _ for -, with its defaults.
absl::StatusOr<Distribution> DistributionNamed(std::string_view name);

// Calls visit(parameter, value) for each parameter of `distribution`, in order, until one fails.
template <typename MaybeConst, typename Visitor>
absl::Status ForEachParameter(MaybeConst& distribution, const Visitor& visit) {
  const auto visit_all = [&]<typename D>(D& chosen) {
    absl::Status status;
    std::apply(
        [&](const auto&... parameters) {
          static_cast<void>(((status = visit(parameters, chosen.*parameters.member)).ok() && ...));
        },
        std::remove_const_t<D>::Parameters());
    return status;
  };
  return std::visit(visit_all, distribution);
}

}  // namespace tensorand
