#include "kernels/backends/cuda/element_kernel.h"

#include "kernels/backends/cuda/elements.cuh"
#include "kernels/backends/cuda/launching_kernel.h"
#include "kernels/backends/cuda/prepared_kernel.h"
#include "kernels/streams/native/choose_sampler.h"

namespace tensorand::cuda {
namespace {

template <typename S>
struct SampleElements {
  __device__ void operator()(uint64_t item) const {
    const uint64_t position = scalars.PositionOf(item);
    const native::Arguments arguments = maps.At<S::kArguments>(position >> (out.type.parts - 1));
    out.Store(item, Sample(sampler(arguments), bits, position));
  }

  S sampler;
  native::DrawBits bits;
  ArgumentMaps maps;
  SlottedRuns scalars;
  Output out;
};

template <typename S>
struct Elements {
  cudaError_t operator()(const Runs& runs, std::byte* out, cudaStream_t stream) const {
    const Runs scalars = runs.InScalars(type.parts);
    return LaunchForEach(
        SampleElements<S>{sampler, bits, maps, SlottedRuns(scalars, 1), {type, out}},
        scalars.count * scalars.length, stream);
  }

  S sampler;
  native::DrawBits bits;
  native::OutputType type;
  ArgumentMaps maps;
};

template <typename S>
class OperandKernel final : public PreparedKernel {
 public:
  OperandKernel(const Elements<S>& elements, const TensorSpec& tensor)
      : elements_(elements), tensor_(tensor) {}

 private:
  absl::Status Prepare(cudaStream_t stream) override {
    TENSORAND_ASSIGN_OR_RETURN(elements_.maps, UploadOperands(tensor_, stream));
    return absl::OkStatus();
  }

  absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) override {
    return CudaStatus(elements_(runs, out, stream));
  }

  Elements<S> elements_;
  TensorSpec tensor_;
};

struct ElementKernelMaker {
  const Recipe& recipe;

  template <native::ElementSampler S>
  std::unique_ptr<Kernel> operator()(const S& sampler) const {
    const Elements<S> elements{sampler, native::BitsOf(recipe),
                               native::OutputType(recipe.tensor.dtype)};
    if constexpr (S::kArguments == 0) {
      return MakeLaunchingKernel(elements);
    } else {
      return std::make_unique<OperandKernel<S>>(elements, recipe.tensor);
    }
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeElementKernel(const Recipe& recipe) {
  return native::MakeSamplerKernel(recipe, ElementKernelMaker{recipe});
}

}  // namespace tensorand::cuda
