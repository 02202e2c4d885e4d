// Registers the CUDA back end: its devices, and its kernels for each stream that has them.
#include "kernels/dispatch/backend.h"

#include <memory>

#include "kernels/backends/cuda/cuda_memory.h"
#include "kernels/backends/cuda/discovery.h"
#include "kernels/backends/cuda/element_kernel.h"
#include "kernels/backends/cuda/grid_launch.h"
#include "kernels/backends/cuda/jax_kernel.h"
#include "kernels/backends/cuda/launching_kernel.h"
#include "kernels/backends/cuda/native_kernel.h"
#include "kernels/backends/cuda/packed_launch.h"
#include "kernels/backends/cuda/row_kernel.h"
#include "kernels/backends/cuda/thrust_launch.h"
#include "kernels/streams/jax/draws.h"
#include "kernels/streams/native/stream.h"
#include "kernels/streams/paddle/gpu_stream.h"
#include "kernels/streams/paddle/xpu_stream.h"
#include "kernels/streams/torch/cuda_draws.h"
#include "kernels/streams/torch/cuda_stream.h"

namespace tensorand::cuda {
namespace {

template <typename Draw>
std::unique_ptr<Kernel> KernelOf(const Draw& draw) {
  return MakeLaunchingKernel([draw](const Runs& runs, std::byte* out, cudaStream_t stream) {
    return frameworks::Launch(draw, runs, out, stream);
  });
}

std::unique_ptr<Kernel> Native(const Recipe& recipe) {
  if (RowFormOf(recipe.tensor.distribution) != RowForm::kNone) return MakeRowKernel(recipe);
  std::unique_ptr<Kernel> plain = native::MakeCudaKernel(recipe);
  return plain != nullptr ? std::move(plain) : MakeElementKernel(recipe);
}

std::unique_ptr<Kernel> TorchCuda(const Recipe& recipe) {
  return std::visit([](const auto& draw) { return KernelOf(draw); },
                    frameworks::TorchCudaDrawOf(recipe).kernel);
}

std::unique_ptr<Kernel> PaddleGpu(const Recipe& recipe) {
  return recipe.op_seeded ? KernelOf(frameworks::PaddleThrustDraw(recipe))
                          : KernelOf(frameworks::PaddleGridDraw(recipe));
}

std::unique_ptr<Kernel> PaddleXpu(const Recipe& recipe) {
  return IsComplex(recipe.tensor.dtype)
             ? native::MakeCudaKernel(frameworks::PaddleXpuComplexDraw(recipe))
             : native::MakeCudaKernel(frameworks::PaddleXpuAsNative(recipe));
}

void AddEveryKernel(Registry& registry, std::string_view stream, const KernelFactory& factory,
                    std::string_view except = "") {
  for (const KernelKey& key : registry.Kernels()) {
    if (key.stream != stream || key.backend != kCpuBackend || key.distribution == except) continue;
    registry.AddKernels(key.stream, key.distribution, {&key.dtype, 1}, kCudaBackend, factory);
  }
}

class CudaBackend final : public Backend {
 public:
  std::string_view name() const override { return kCudaBackend; }

  void AddKernels(Registry& registry) const override {
    AddEveryKernel(registry, native::kName, Native);
    AddEveryKernel(registry, frameworks::kTorchCuda, TorchCuda, Permutation::kName);
    AddEveryKernel(registry, frameworks::jax::kName, MakeJaxKernel);
    AddEveryKernel(registry, frameworks::kPaddleGpu, PaddleGpu);
    AddEveryKernel(registry, frameworks::kPaddleXpu, PaddleXpu);
  }

  Discovery Discover() const override { return DiscoverGpus(); }

  absl::StatusOr<MappedMemory> Map(const IpcTicket& ticket) const override {
    return MapMemory(ticket);
  }
};

[[gnu::init_priority(kBackendPriority)]] const BackendRegistration kRegistration(
    std::make_unique<CudaBackend>());

}  // namespace
}  // namespace tensorand::cuda
