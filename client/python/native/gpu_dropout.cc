// Expands the recipe of one of native's masks in the forms that a model needs on a GPU.

#include "client/python/native/casters.h"
#include "kernels/backends/cuda/dropout.h"
#include "kernels/base/float_environment.h"
#include "kernels/generator/this_process.h"

namespace tensorand::python {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives its addresses as numbers
void* At(uintptr_t address) { return reinterpret_cast<void*>(address); }

native::MaskDraw DrawOf(const Recipe& recipe, int gpu, uintptr_t queue) {
  return {gpu, At(queue), recipe.start.seed, recipe.start.position.offset,
          std::get<Dropout>(recipe.tensor.distribution).p};
}

absl::StatusOr<bool> ApplyDropout(const Recipe& recipe, int gpu, uintptr_t queue, uint8_t dtype,
                                  Shape strides, uintptr_t in, uintptr_t out, uintptr_t mask) {
  const DefaultFloatEnvironment arithmetic;
  return native::ApplyDropout(DrawOf(recipe, gpu, queue),
                              {static_cast<DType>(dtype), recipe.tensor.shape, std::move(strides),
                               At(in), At(out), At(mask)});
}

// The recipe's shape is [batch, heads, queries, keys].
absl::Status DrawAttentionBits(const Recipe& recipe, int gpu, uintptr_t queue, bool causal,
                               uintptr_t words) {
  const DefaultFloatEnvironment arithmetic;
  const auto size = [&](size_t i) { return static_cast<uint64_t>(recipe.tensor.shape.at(i)); };
  return native::DrawAttentionBits(DrawOf(recipe, gpu, queue),
                                   {size(0) * size(1), size(2), size(3), causal, At(words)})
      .status();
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
