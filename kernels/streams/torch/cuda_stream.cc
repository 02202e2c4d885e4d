#include "kernels/streams/torch/cuda_stream.h"

#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/grid_cpu.h"
#include "kernels/streams/engines/grid_stream.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

GridSampler SamplerOf(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  if (const auto* randint = std::get_if<RandInt>(&tensor.distribution)) {
    return VisitTorchRandInt(*randint, tensor.dtype,
                             [](const auto& sampler) -> GridSampler { return sampler; });
  }
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> GridSampler {
    if (const auto* normal = std::get_if<Normal>(&tensor.distribution)) {
      return GridNormal<T>{static_cast<Wide<T>>(normal->mean),
                           static_cast<Wide<T>>(TorchScalarStd(*normal, tensor.dtype)),
                           recipe.arithmetic == Arithmetic::kHardware};
    }
    const auto& uniform = std::get<Uniform>(tensor.distribution);
    const Wide<T> low = Rounded<T>(uniform.low);
    const Wide<T> high = Rounded<T>(uniform.high);
    return GridUniform<T>{{.low = low, .width = Rounded<T>(high - low), .wrapped_value = high}};
  });
}

// What torch.cuda.get_rng_state() returns.
struct TorchBytes {
  uint64_t seed;
  uint64_t offset;
};

class TorchCudaStream final : public GridStream {
 public:
  TorchCudaStream() : GridStream({.name = kTorchCuda, .release = "2.11", .needs_geometry = true}) {}

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.offset % 4 != 0) {
      return InvalidField("offset", "PyTorch's is a multiple of 4, and ", position.offset,
                          " is not");
    }
    return GridStream::ValidatePosition(position);
  }

  absl::Status Validate(const Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(GridStream::Validate(recipe));
    const auto* uniform = std::get_if<Uniform>(&recipe.tensor.distribution);
    return uniform != nullptr ? CheckTorchWidth(*uniform, recipe.tensor.dtype) : absl::OkStatus();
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
  Grid GridOf(const Recipe& recipe) const override { return TorchGridDraw(recipe).grid; }
};

}  // namespace

GridDraw TorchGridDraw(const Recipe& recipe) {
  const GridSampler sampler = SamplerOf(recipe);
  const uint64_t parts = PartsOf(recipe.tensor.dtype);
  GridRules rules = GridStream::RulesOf(recipe);
  rules.size *= parts;
  rules.counted_lanes = std::visit([]<typename S>(const S&) { return kLanesOf<S>; }, sampler);
  // The place of a launch's last byte, plus one, must fit an int.
  const uint64_t value_size = SizeOf(recipe.tensor.dtype) / parts;
  rules.longest_launch = (std::numeric_limits<int32_t>::max() - 1) / value_size + 1;
  return {Grid(rules), sampler, parts};
}

void RegisterTorchCuda(Registry& registry) {
  registry.AddStream(std::make_unique<TorchCudaStream>());
  const auto make = [](const Recipe& recipe) { return MakeCpuKernel(TorchGridDraw(recipe)); };
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    registry.AddKernels(kTorchCuda, distribution, JoinDTypes(dtypes...), kCpuBackend, make);
  };
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, std::array{DType::kBool}, kIntegerDTypes, kFloatDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
}

}  // namespace tensorand::frameworks
