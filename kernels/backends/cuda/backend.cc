// Registers the CUDA back end: its devices, and its kernels for each stream that has them.
#include "kernels/dispatch/backend.h"

#include <memory>

#include "kernels/backends/cuda/device/cuda_memory.h"
#include "kernels/backends/cuda/device/discovery.h"
#include "kernels/backends/cuda/launch/on_gpu.h"
#include "kernels/backends/cuda/streams/element_kernel.h"
#include "kernels/backends/cuda/streams/jax_kernel.h"
#include "kernels/backends/cuda/streams/native_kernel.h"
#include "kernels/backends/cuda/streams/paddle_kernels.h"
#include "kernels/backends/cuda/streams/row_kernel.h"
#include "kernels/backends/cuda/streams/torch_kernels.h"
#include "kernels/backends/cuda/streams/triton_launch.h"
#include "kernels/streams/jax/draws.h"
#include "kernels/streams/native/stream.h"
#include "kernels/streams/paddle/xpu_stream.h"
#include "kernels/streams/triton/stream.h"

namespace tensorand::cuda {
namespace {

std::unique_ptr<Kernel> Native(const Recipe& recipe) {
  if (RowFormOf(recipe.tensor.distribution) != RowForm::kNone) return MakeRowKernel(recipe);
  std::unique_ptr<Kernel> plain = native::MakeCudaKernel(recipe);
  return plain != nullptr ? std::move(plain) : MakeElementKernel(recipe);
}

class CudaBackend final : public Backend {
 public:
  std::string_view name() const override { return kCudaBackend; }

  void AddKernels(Registry& registry) const override {
    for (const Distribution& distribution : EveryDistribution()) {
      registry.AddKernels(native::kName, Name(distribution), NativeDTypesOf(distribution),
                          kCudaBackend, Native);
    }
    const auto add = [&](std::string_view stream, const frameworks::Table& table) {
      frameworks::AddKernels(registry, stream, table, kCudaBackend);
    };
    add(frameworks::jax::kName, frameworks::jax::JaxTable<OnGpu>());
    add(frameworks::kPaddleXpu, frameworks::PaddleXpuTable<OnGpu>());
    for (const std::string_view name : frameworks::triton::kNames) {
      add(name, frameworks::triton::TritonTable<OnGpu>());
    }
    AddPaddleKernels(registry);
    AddTorchKernels(registry);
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
