#include "kernels/streams/torch/cpu_stream.h"

#include <memory>
#include <variant>

#include "kernels/streams/engines/sequential_rows.h"
#include "kernels/streams/torch/calls.h"
#include "kernels/streams/torch/generator.h"
#include "kernels/streams/torch/permutation.h"
#include "kernels/streams/torch/rules.h"
#include "kernels/streams/torch/truncated_normal.h"

namespace tensorand::frameworks {
namespace {

constexpr std::string_view kName = "torch-cpu";

absl::StatusOr<TorchGenerator> GeneratorAt(const Recipe& recipe) {
  return TorchGenerator::At(recipe.start);
}

std::unique_ptr<Sequence> OpenNormal(const TensorSpec& tensor, const TorchGenerator& generator) {
  const auto& normal = std::get<Normal>(tensor.distribution);
  return SequenceOf(generator, MakeTorchCall(normal, tensor.dtype, tensor.noncontiguous));
}

Cost CostByDType(const Recipe& recipe) {
  return SeekingCost(recipe, TorchWordsPerElement(recipe.tensor.dtype));
}

Cost CostOfNormal(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  return tensor.noncontiguous ? SeekingCost(recipe, 2 * PartsOf(tensor.dtype))
                              : CostByDType(recipe);
}

Cost CostOfRandInt(const Recipe& recipe) {
  return SeekingCost(recipe,
                     TorchJoinsWords(std::get<RandInt>(recipe.tensor.distribution)) ? 2 : 1);
}

Table TorchCpuTable() {
  return {
      CallRow<GeneratorAt, Uniform>({kFloatDTypes, kComplexDTypes}, MakeTorchCall, CostByDType,
                                    CheckTorchWidth),
      CallRow<GeneratorAt, RandInt>({DType::kBool, kIntegerDTypes, kFloatDTypes}, MakeTorchCall,
                                    CostOfRandInt),
      SequenceRow<GeneratorAt, Normal>({kFloatDTypes, kComplexDTypes}, OpenNormal, CostOfNormal),
      SequenceRow<GeneratorAt, TruncatedNormal>(kFloatDTypes, OpenTorchTruncatedNormal,
                                                CostOfTorchTruncatedNormal,
                                                CheckTorchTruncatedNormal),
      CallRow<GeneratorAt, Bernoulli>({DType::kBool, kIntegerDTypes, kFloatDTypes}, MakeTorchCall,
                                      Exactly<2>),
      SequenceRow<GeneratorAt, Permutation>({kIntegerDTypes, kFloatDTypes}, OpenTorchPermutation,
                                            CostOfTorchPermutation),
      CallRow<GeneratorAt, Exponential>(kFloatDTypes, MakeTorchCall, Exactly<2>),
      CallRow<GeneratorAt, Dropout>({DType::kBool, kFloatDTypes}, MakeTorchCall, Exactly<2>),
      CallRow<GeneratorAt, Threshold>({DType::kFloat32, DType::kFloat64}, MakeTorchCall,
                                      CostByDType),
      CallRow<GeneratorAt, RawBits>(DType::kInt32, MakeTorchCall, Exactly<1>),
  };
}

class TorchCpuStream final : public TableStream {
 public:
  TorchCpuStream() : TableStream({.name = kName, .release = "2.14"}, TorchCpuTable()) {}

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.engine.empty()) return absl::OkStatus();
    return TorchGenerator::Load(position.engine).status();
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
  TableStream::Register(registry, std::make_unique<TorchCpuStream>());
}

}  // namespace tensorand::frameworks
