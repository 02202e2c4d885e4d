// The rows of a stream whose values come in order from one engine. `kEngineAt` is the function
// that gives the engine at the start of a valid recipe.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "kernels/streams/engines/best_target.h"
#include "kernels/streams/engines/scalar_sampler.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/engines/stream_table.h"

namespace tensorand::frameworks {

using CostRule = Cost (*)(const Recipe&);

template <auto kEngineAt>
using EngineOf = typename std::invoke_result_t<decltype(kEngineAt), const Recipe&>::value_type;

// For a draw that needs to know the whole tensor: open(tensor, engine), or open(recipe, engine),
// gives its Sequence.
template <auto kEngineAt, typename D, typename Open>
TableRow SequenceRow(DTypes dtypes, Open open, CostRule cost, RowCheck check = {}) {
  const auto opener =
      [open = std::move(open)](const Recipe& recipe) -> absl::StatusOr<std::unique_ptr<Sequence>> {
    TENSORAND_ASSIGN_OR_RETURN(const auto engine, kEngineAt(recipe));
    if constexpr (std::is_invocable_v<Open, const Recipe&, decltype(engine)>) {
      return open(recipe, engine);
    } else {
      return open(recipe.tensor, engine);
    }
  };
  const auto kernel = [opener, cost](const Recipe& recipe) {
    return MakeSequentialKernel(recipe, opener, cost(recipe));
  };
  const auto advance_into = [opener, cost](const Recipe& recipe, std::byte* out,
                                           const StopToken& stop) {
    return AdvanceInOrder(recipe, opener, cost(recipe), out, stop);
  };
  const auto advance = [advance_into](const Recipe& recipe, const StopToken& stop) {
    return advance_into(recipe, nullptr, stop);
  };
  TableRow row{D{}, std::move(dtypes), std::move(check), cost, kernel, advance};
  row.advance_into = advance_into;
  return row;
}

// For a call that makes a tile at once, and so can be vectorised.
template <auto kEngineAt, typename D>
TableRow CallRow(DTypes dtypes, FrameworkCall<EngineOf<kEngineAt>> (*call)(const D&, DType),
                 CostRule cost, RowCheck check = {}) {
  const auto open = [call](const TensorSpec& tensor, const EngineOf<kEngineAt>& engine) {
    return SequenceOf(engine, call(std::get<D>(tensor.distribution), tensor.dtype));
  };
  return SequenceRow<kEngineAt, D>(std::move(dtypes), open, cost, std::move(check));
}

// Runs a scalar sampler over the tiles of a valid tensor, whose operands must outlive it.
template <typename Sampler, typename T>
class ScalarCall {
 public:
  explicit ScalarCall(const TensorSpec& tensor)
      : distribution_(std::get<typename Sampler::Parameters>(tensor.distribution)),
        maps_(ArgumentMaps::Of(tensor).value()) {}

  template <typename Engine>
  void operator()(Engine& engine, size_t count, std::byte* out) {
    OnBestTarget([&] {
      for (size_t i = 0; i < count; ++i) {
        const T value = Sampler::Sample(engine, ParametersAt(distribution_, maps_, done_ + i));
        if (out != nullptr) reinterpret_cast<T*>(out)[i] = value;
      }
    });
    done_ += count;
  }

 private:
  typename Sampler::Parameters distribution_;
  ArgumentMaps maps_;
  uint64_t done_ = 0;
};

// For a scalar sampler in the dtypes T. Its parameters may be tensors, unless they are settings.
template <auto kEngineAt, template <typename> typename Sampler, typename... T>
TableRow ScalarRow(CostRule cost, RowCheck check = {}) {
  using Engine = EngineOf<kEngineAt>;
  const auto open = [](const TensorSpec& tensor, const Engine& engine) {
    return VisitAmong<T...>(tensor.dtype, [&]<typename U>(U) {
      return SequenceOf<Engine>(engine, ScalarCall<Sampler<U>, U>(tensor));
    });
  };
  TableRow row = SequenceRow<kEngineAt, ParametersOf<Sampler, T...>>({DTypeOf<T>()...}, open, cost,
                                                                     std::move(check));
  row.operands = OperandUse::kInOrder;
  return row;
}

}  // namespace tensorand::frameworks
