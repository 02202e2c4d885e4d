#include "kernels/streams/torch/cuda_stream.h"

#include <cstring>
#include <memory>

#include "kernels/base/errors.h"
#include "kernels/streams/attention/cpu_kernel.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/engines/threads_cpu.h"
#include "kernels/streams/torch/cuda_table.h"
#include "kernels/streams/torch/packed_cpu.h"
#include "kernels/streams/torch/streams.h"

namespace tensorand::frameworks {
namespace {

// What torch.cuda.get_rng_state() returns.
struct TorchBytes {
  uint64_t seed;
  uint64_t offset;
};

class TorchCudaStream final : public GridStream {
 public:
  using GridStream::GridStream;

  DType DefaultDType(const Distribution& distribution) const override {
    return TorchDefaultDType(distribution);
  }

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.offset % 4 != 0) {
      return InvalidField("offset", "PyTorch's is a multiple of 4, and ", position.offset,
                          " is not");
    }
    return GridStream::ValidatePosition(position);
  }

  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const override {
    const TorchBytes torch{state.seed, state.position.offset};
    return std::string(reinterpret_cast<const char*>(&torch), sizeof torch);
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    // Checkpoints of older releases have this many unused bytes first.
    constexpr size_t kOlderPadding = 800;
    if (bytes.size() == kOlderPadding + sizeof(TorchBytes)) bytes.remove_prefix(kOlderPadding);
    if (bytes.size() != sizeof(TorchBytes)) {
      return InvalidField("data", "has ", bytes.size(),
                          " bytes, but torch.cuda.get_rng_state() returns ", sizeof(TorchBytes));
    }
    TorchBytes torch{};
    std::memcpy(&torch, bytes.data(), sizeof torch);
    return State{stream, torch.seed, {torch.offset}};
  }
};

}  // namespace

void RegisterTorchCuda(Registry& registry) {
  StreamTraits traits = {.name = kTorchCuda, .needs_geometry = true, .counter_based = true};
  RegisterReleases<TorchCudaStream>(registry, traits,
                                    {"2.11", "2.9", "2.10", "2.12", "2.13", "2.14", "2.15"},
                                    TorchCudaTable<OnCpu>(TorchCudaDrawOf));
  traits.pinned = false;
  RegisterReleases<TorchCudaStream>(registry, traits, {"2.16"},
                                    TorchCudaTable<OnCpu>(ExponentialDrawOf216));
}

}  // namespace tensorand::frameworks
