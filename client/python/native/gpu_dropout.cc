// Expands the recipe of one of native's masks in the forms that a model needs on a GPU.

#include "client/python/native/casters.h"
#include "kernels/backends/cuda/dropout.h"
#include "kernels/base/float_environment.h"
#include "kernels/generator/this_process.h"

namespace tensorand::python {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives its addresses as numbers
void* At(uintptr_t address) { return reinterpret_cast<void*>(address); }

using Block = std::optional<std::vector<std::tuple<int64_t, int64_t>>>;

native::MaskDraw DrawOf(const Recipe& recipe, const Block& block, int gpu, uintptr_t queue) {
  const Shape& whole = recipe.tensor.shape;
  Shape shape = whole;
  Shape steps = whole;
  int64_t first = 0;
  int64_t step = 1;
  for (size_t i = whole.size(); i-- > 0; step *= whole[i]) {
    steps[i] = step;
    if (!block) continue;
    const auto [start, stop] = block->at(i);
    shape[i] = stop - start;
    first += start * step;
  }
  return {gpu,
          At(queue),
          recipe.start.seed,
          recipe.start.position.offset,
          std::get<Dropout>(recipe.tensor.distribution).p,
          std::move(shape),
          static_cast<uint64_t>(first),
          std::move(steps)};
}

absl::StatusOr<bool> ApplyDropout(const Recipe& recipe, const Block& block, int gpu,
                                  uintptr_t queue, uint8_t dtype, Shape strides, uintptr_t in,
                                  uintptr_t out, uintptr_t mask) {
  const DefaultFloatEnvironment arithmetic;
  return native::ApplyDropout(
      DrawOf(recipe, block, gpu, queue),
      {static_cast<DType>(dtype), std::move(strides), At(in), At(out), At(mask)});
}

// The recipe's shape is [batch, heads, queries, keys].
absl::Status DrawAttentionBits(const Recipe& recipe, const Block& block, int gpu, uintptr_t queue,
                               bool causal, uintptr_t words) {
  const DefaultFloatEnvironment arithmetic;
  return native::DrawAttentionBits(DrawOf(recipe, block, gpu, queue), {causal, At(words)}).status();
}

}  // namespace

void AddGpuDropout(nb::module_& module) {
  module.def("can_drop_on", [](int gpu) {
    return ThisProcess().Find({std::string(kGpuKind), gpu}, "device").ok();
  });
  module.def("apply_dropout", ApplyDropout);
  module.def("draw_attention_bits", DrawAttentionBits);
}

}  // namespace tensorand::python
