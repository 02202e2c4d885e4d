#include "kernels/streams/torch/cuda_stream.h"

#include <array>
#include <cstring>
#include <memory>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/torch/cuda_draws.h"
#include "kernels/streams/torch/cuda_permutation.h"
#include "kernels/streams/torch/packed_cpu.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

bool IsPermutation(const Recipe& recipe) {
  return std::holds_alternative<Permutation>(recipe.tensor.distribution);
}

std::unique_ptr<Kernel> MakeKernel(const Recipe& recipe) {
  if (IsPermutation(recipe)) return MakeTorchCudaPermutationKernel(recipe);
  return std::visit([](const auto& draw) { return MakeCpuKernel(draw); },
                    TorchCudaDrawOf(recipe).kernel);
}

// What torch.cuda.get_rng_state() returns.
struct TorchBytes {
  uint64_t seed;
  uint64_t offset;
};

class TorchCudaStream final : public GridStream {
 public:
  TorchCudaStream()
      : GridStream({.name = kTorchCuda,
                    .release = "2.11",
                    .needs_geometry = true,
                    .counter_based = true}) {}

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.offset % 4 != 0) {
      return InvalidField("offset", "PyTorch's is a multiple of 4, and ", position.offset,
                          " is not");
    }
    return GridStream::ValidatePosition(position);
  }

  absl::Status Validate(const Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(GridStream::Validate(recipe));
    if (IsPermutation(recipe)) return CheckTorchCudaPermutation(recipe);
    const auto* uniform = std::get_if<Uniform>(&recipe.tensor.distribution);
    return uniform != nullptr ? CheckTorchWidth(*uniform, recipe.tensor.dtype) : absl::OkStatus();
  }

  Cost CostOf(const Recipe& recipe) const override {
    return IsPermutation(recipe) ? CostOfTorchCudaPermutation(recipe) : Cost{};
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

 private:
  uint64_t OffsetAfter(const Recipe& recipe) const override {
    return IsPermutation(recipe) ? OffsetAfterTorchCudaPermutation(recipe)
                                 : TorchCudaDrawOf(recipe).offset_after;
  }
};

}  // namespace

void RegisterTorchCuda(Registry& registry) {
  registry.AddStream(std::make_unique<TorchCudaStream>());
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    registry.AddKernels(kTorchCuda, distribution, JoinDTypes(dtypes...), kCpuBackend, MakeKernel);
  };
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, std::array{DType::kBool}, kIntegerDTypes, kFloatDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
  add(Bernoulli::kName, std::array{DType::kBool}, kIntegerDTypes, kFloatDTypes);
  add(Permutation::kName, kIntegerDTypes,
      std::array{DType::kFloat16, DType::kFloat32, DType::kFloat64});
  add(Exponential::kName, kFloatDTypes);
  add(Dropout::kName, Dropout::kNativeDTypes);
  add(Threshold::kName, Threshold::kNativeDTypes);
  add(RawBits::kName, std::array{DType::kInt32});
}

}  // namespace tensorand::frameworks
