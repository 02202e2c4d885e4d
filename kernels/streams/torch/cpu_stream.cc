#include "kernels/streams/torch/cpu_stream.h"

#include <array>
#include <memory>
#include <variant>

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/torch/calls.h"
#include "kernels/streams/torch/generator.h"
#include "kernels/streams/torch/permutation.h"
#include "kernels/streams/torch/rules.h"
#include "kernels/streams/torch/truncated_normal.h"

namespace tensorand::frameworks {
namespace {

constexpr std::string_view kName = "torch-cpu";

template <typename Visitor>
auto VisitTorchCpu(const Recipe& recipe, const Visitor& visit) {
  return VisitOneOf<Uniform, RandInt, Normal, TruncatedNormal, Bernoulli, Permutation, Exponential,
                    Dropout, Threshold, RawBits>(recipe.tensor.distribution, visit);
}

absl::StatusOr<std::unique_ptr<Sequence>> Open(const Recipe& recipe, const StopToken& /*stop*/) {
  TENSORAND_ASSIGN_OR_RETURN(const TorchGenerator generator, TorchGenerator::At(recipe.start));
  const auto open = [&]<typename D>(const D& distribution) -> std::unique_ptr<Sequence> {
    if constexpr (std::is_same_v<D, TruncatedNormal>) {
      return OpenTorchTruncatedNormal(recipe.tensor, generator);
    } else if constexpr (std::is_same_v<D, Permutation>) {
      return OpenTorchPermutation(recipe.tensor, generator);
    } else if constexpr (std::is_same_v<D, Normal>) {
      return std::make_unique<CallSequence<TorchGenerator>>(
          generator, MakeTorchCall(distribution, recipe.tensor.dtype, recipe.tensor.noncontiguous));
    } else {
      return std::make_unique<CallSequence<TorchGenerator>>(
          generator, MakeTorchCall(distribution, recipe.tensor.dtype));
    }
  };
  return VisitTorchCpu(recipe, open);
}

Cost CostOfDraw(const Recipe& recipe) {
  const auto cost = [&]<typename D>(const D& distribution) {
    if constexpr (std::is_same_v<D, TruncatedNormal>) {
      return CostOfTorchTruncatedNormal(recipe);
    } else if constexpr (std::is_same_v<D, Permutation>) {
      return CostOfTorchPermutation(recipe);
    } else if constexpr (std::is_same_v<D, RandInt>) {
      return SeekingCost(recipe, TorchJoinsWords(distribution) ? 2 : 1);
    } else if constexpr (std::is_same_v<D, Bernoulli> || std::is_same_v<D, Dropout> ||
                         std::is_same_v<D, Exponential>) {
      return SeekingCost(recipe, 2);
    } else {
      const DType dtype = recipe.tensor.dtype;
      const bool in_double = std::is_same_v<D, Normal> && recipe.tensor.noncontiguous;
      return SeekingCost(recipe, in_double ? 2 * PartsOf(dtype) : TorchWordsPerElement(dtype));
    }
  };
  return VisitTorchCpu(recipe, cost);
}

class TorchCpuStream final : public Stream {
 public:
  TorchCpuStream() : Stream({.name = kName, .release = "2.14"}) {}

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.engine.empty()) return absl::OkStatus();
    return TorchGenerator::Load(position.engine).status();
  }

  absl::Status Validate(const Recipe& recipe) const override {
    TENSORAND_RETURN_IF_ERROR(CheckPortable(recipe));
    const TensorSpec& tensor = recipe.tensor;
    if (const auto* uniform = std::get_if<Uniform>(&tensor.distribution)) {
      return CheckTorchWidth(*uniform, tensor.dtype);
    }
    const bool truncated = std::holds_alternative<TruncatedNormal>(tensor.distribution);
    return truncated ? CheckTorchTruncatedNormal(tensor) : absl::OkStatus();
  }

  Cost CostOf(const Recipe& recipe) const override { return CostOfDraw(recipe); }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override {
    return AdvanceInOrder(state, recipe, Open, CostOfDraw(recipe), stop);
  }

  absl::StatusOr<State> Fork(const State& /*parent*/, std::string_view /*label*/) const override {
    return SeedTooNarrowToFork(kName);
  }

  absl::StatusOr<Position> SkipAhead(const Position& /*position*/) const override {
    return Position{.engine = TorchGenerator{Twister32::FromEntropy()}.Save()};
  }

  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const override {
    return EncodeTorchCpuState(state);
  }

  absl::StatusOr<State> DecodeFrameworkState(const StreamId& stream,
                                             std::string_view bytes) const override {
    return DecodeTorchCpuState(stream, bytes);
  }
};

}  // namespace

void RegisterTorchCpu(Registry& registry) {
  registry.AddStream(std::make_unique<TorchCpuStream>());
  const auto make = [](const Recipe& recipe) {
    return MakeSequentialKernel(recipe, Open, CostOfDraw(recipe));
  };
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    registry.AddKernels(kName, distribution, JoinDTypes(dtypes...), kCpuBackend, make);
  };
  constexpr std::array kBool = {DType::kBool};
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, kBool, kIntegerDTypes, kFloatDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
  add(TruncatedNormal::kName, kFloatDTypes);
  add(Bernoulli::kName, kBool, kIntegerDTypes, kFloatDTypes);
  add(Permutation::kName, kIntegerDTypes, kFloatDTypes);
  add(Exponential::kName, kFloatDTypes);
  add(Dropout::kName, Dropout::kNativeDTypes);
  add(Threshold::kName, Threshold::kNativeDTypes);
  add(RawBits::kName, std::array{DType::kInt32});
}

}  // namespace tensorand::frameworks
