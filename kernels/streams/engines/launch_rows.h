// The rows of a stream whose elements can be made in any order, and so on a GPU too.
//
// Its table is a template on a back end: OnCpu here, or the CUDA back end's OnGpu. A row describes
// a recipe as a draw, such as a GridDraw, and Backend::KernelOf(draw) makes the kernel.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>

#include "kernels/streams/engines/stream_table.h"
#include "kernels/streams/engines/threads.h"

namespace tensorand::frameworks {

struct OnCpu {
  static constexpr std::string_view kName = kCpuBackend;

  template <typename Draw>
  static std::unique_ptr<Kernel> KernelOf(const Draw& draw) {
    return MakeCpuKernel(draw);
  }
};

// One of a framework's kernels, and the generator's offset after it.
template <typename... Draws>
struct Launched {
  std::variant<Draws...> kernel;
  uint64_t offset_after;
};

// For a draw that says how far it moves the offset.
template <typename Backend, typename D, typename... Draws>
TableRow LaunchRow(DTypes dtypes, Launched<Draws...> (*launch)(const D&, const Recipe&),
                   RowCheck check = {}) {
  const auto kernel = [launch](const Recipe& recipe) {
    return std::visit([](const auto& draw) { return Backend::KernelOf(draw); },
                      launch(std::get<D>(recipe.tensor.distribution), recipe).kernel);
  };
  const auto advance = [launch](const Recipe& recipe, const StopToken& /*stop*/) {
    return Position{launch(std::get<D>(recipe.tensor.distribution), recipe).offset_after};
  };
  return {D{}, std::move(dtypes), std::move(check), nullptr, kernel, advance, Backend::kName};
}

// For a stream that overrides Advance, with one rule for every draw.
template <typename Backend, typename D, typename Draw>
TableRow KernelRow(DTypes dtypes, Draw (*draw)(const D&, const Recipe&), RowCheck check = {},
                   Cost (*cost)(const Recipe&) = nullptr) {
  const auto kernel = [draw](const Recipe& recipe) {
    return Backend::KernelOf(draw(std::get<D>(recipe.tensor.distribution), recipe));
  };
  return {D{}, std::move(dtypes), std::move(check), cost, kernel, nullptr, Backend::kName};
}

template <typename Backend, template <typename> typename Sampler>
struct ThreadKernelMaker {
  template <typename T>
  std::unique_ptr<Kernel> operator()(T /*element*/) const {
    using Source = ThreadSource<Sampler<T>, T>;
    return Backend::KernelOf(ThreadDraw<Source>{Source(recipe, rules), recipe.tensor});
  }

  const Recipe& recipe;
  ThreadRules rules;
};

// For a scalar sampler in the dtypes T. Its parameters may be tensors, unless they are settings.
template <typename Backend, template <typename> typename Sampler, typename... T>
TableRow ThreadRow(const ThreadRules& rules, RowCheck check = {}) {
  const auto kernel = [rules](const Recipe& recipe) {
    return VisitAmong<T...>(recipe.tensor.dtype,
                            ThreadKernelMaker<Backend, Sampler>{recipe, rules});
  };
  const auto advance = [rules](const Recipe& recipe, const StopToken& /*stop*/) {
    return Position{recipe.start.position.offset + rules.words};
  };
  const OperandUse operands = rules.turns == 1 ? OperandUse::kByElement : OperandUse::kWhole;
  return {ParametersOf<Sampler, T...>{},
          {DTypeOf<T>()...},
          std::move(check),
          nullptr,
          kernel,
          advance,
          Backend::kName,
          operands};
}

}  // namespace tensorand::frameworks
