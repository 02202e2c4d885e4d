// A scalar sampler makes one element from as many of its engine's words as it likes:
//
//   template <typename T>
//   struct PoissonSampler {
//     using Parameters = Poisson;
//     template <typename Engine>
//     TENSORAND_INLINE static T Sample(Engine& engine, const Poisson& poisson);
//   };
//
// T is the type of the dtype's elements. The parameters are the element's own, where they are
// tensors, and have passed the row's checks. ScalarRow runs it on a stream's one engine, and
// ThreadRow on an engine for each GPU thread.
#pragma once

#include <cstdint>
#include <tuple>

#include "kernels/selection/operand_map.h"

namespace tensorand::frameworks {

template <typename D>
TENSORAND_INLINE D ParametersAt(const D& distribution, const ArgumentMaps& maps,
                                uint64_t position) {
  return native::WithArguments(distribution, maps.At<native::kArgumentCount<D>>(position));
}

// Returns visitor(T{}) for the one of the types that is the dtype's.
template <typename T, typename... Others, typename Visitor>
auto VisitAmong(DType dtype, const Visitor& visitor) {
  if constexpr (sizeof...(Others) > 0) {
    if (dtype != DTypeOf<T>()) return VisitAmong<Others...>(dtype, visitor);
  }
  return visitor(T{});
}

// The distribution of a sampler for these types.
template <template <typename> typename Sampler, typename... T>
using ParametersOf = typename Sampler<std::tuple_element_t<0, std::tuple<T...>>>::Parameters;

}  // namespace tensorand::frameworks
