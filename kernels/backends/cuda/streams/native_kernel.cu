#include "kernels/backends/cuda/device/cuda_status.h"
#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/launch/launching_kernel.h"
#include "kernels/backends/cuda/streams/native_kernel.h"
#include "kernels/backends/cuda/streams/word_source.cuh"
#include "kernels/streams/native/choose_sampler.h"

namespace tensorand::native {
namespace {

template <typename S>
struct PositionSource {
  using Value = typename S::Value;
  static constexpr int kGroup = 1;

  S sampler;

  __device__ void operator()(uint64_t position, Value* out) const { *out = sampler(position); }
};

template <typename S>
class SamplerKernel final : public Kernel {
 public:
  SamplerKernel(const S& sampler, const DrawBits& bits, int parts)
      : sampler_(sampler), bits_(bits), parts_(parts) {}

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    auto* stream = static_cast<cudaStream_t>(context.queue);
    const Runs scalars = runs.InScalars(parts_);
    if constexpr (WordSampler<S>) {
      return CudaStatus(cuda::LaunchFill(WordSource<S>{sampler_, bits_}, scalars, out, stream));
    } else {
      auto* values = reinterpret_cast<typename S::Value*>(out);
      return CudaStatus(cuda::LaunchRagged(PositionSource<S>{sampler_}, scalars, values, stream));
    }
  }

 private:
  S sampler_;
  DrawBits bits_;
  int parts_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCudaKernel(const Recipe& recipe) {
  return MakeSamplerKernel(recipe, PlainKernelMaker<SamplerKernel>{recipe});
}

}  // namespace tensorand::native

namespace tensorand::frameworks {
namespace {

struct XpuComplexSource {
  using Value = float;
  static constexpr int kGroup = 8;

  XpuComplexDraw draw;

  __device__ void operator()(uint64_t group, Value* out) const {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      const PhiloxBlock block = Philox(draw.keys[part], group, 0);
#pragma unroll
      for (int i = 0; i < 4; ++i) draw.sampler(&block[i], out + 2 * i + part);
    }
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeCudaKernel(const XpuRealDraw& draw) {
  return native::MakeCudaKernel(draw.native);
}

std::unique_ptr<Kernel> MakeCudaKernel(const XpuComplexDraw& draw) {
  return cuda::MakeLaunchingKernel([draw](const Runs& runs, std::byte* out, cudaStream_t stream) {
    return cuda::LaunchRagged(XpuComplexSource{draw}, runs.InScalars(2),
                              reinterpret_cast<float*>(out), stream);
  });
}

}  // namespace tensorand::frameworks
