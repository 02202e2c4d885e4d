#include "kernels/backends/cuda/streams/element_kernel.h"

#include "kernels/backends/cuda/launch/elements.cuh"
#include "kernels/backends/cuda/launch/operand_kernel.h"
#include "kernels/streams/native/choose_sampler.h"

namespace tensorand::cuda {
namespace {

// A thread goes on to its next scalar while its neighbours try again, so none waits for another.
template <typename S>
__global__ void __launch_bounds__(kBlockThreads)
    SampleElements(const __grid_constant__ S sampler, const __grid_constant__ native::DrawBits bits,
                   const __grid_constant__ ArgumentMaps maps,
                   const __grid_constant__ SlottedRuns scalars,
                   const __grid_constant__ Output out) {
  const uint64_t items = scalars.runs.count * scalars.runs.length;
  const uint64_t start = scalars.Start(0);
  uint32_t attempt = 0;
  for (uint64_t item = FirstItem(); item < items;) {
    const uint64_t position = scalars.runs.count == 1 ? start + item : scalars.PositionOf(item);
    const native::Arguments arguments = maps.At<S::kArguments>(position >> (out.type.parts - 1));
    const auto tried = MakeAttempt(sampler(arguments), bits, position, attempt);
    if (tried.accepted) out.Store(item, tried.value);
    item += tried.accepted ? ItemStride() : 0;
    attempt = tried.accepted ? 0 : attempt + 1;
  }
}

template <typename S>
struct Elements {
  cudaError_t operator()(const ArgumentMaps& maps, const Runs& runs, std::byte* out,
                         cudaStream_t stream) const {
    const Runs scalars = runs.InScalars(type.parts);
    SampleElements<<<BlocksForSeveralEach(scalars.count * scalars.length, 32), kBlockThreads, 0,
                     stream>>>(sampler, bits, maps, SlottedRuns(scalars, 1), Output{type, out});
    return cudaGetLastError();
  }

  S sampler;
  native::DrawBits bits;
  native::OutputType type;
};

struct ElementKernelMaker {
  const Recipe& recipe;

  template <native::ElementSampler S>
  std::unique_ptr<Kernel> operator()(const S& sampler) const {
    const Elements<S> elements{sampler, native::BitsOf(recipe),
                               native::OutputType(recipe.tensor.dtype)};
    return MakeOperandKernel(recipe.tensor, elements);
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeElementKernel(const Recipe& recipe) {
  return native::MakeSamplerKernel(recipe, ElementKernelMaker{recipe});
}

}  // namespace tensorand::cuda
