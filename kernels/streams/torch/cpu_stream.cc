#include "kernels/streams/torch/cpu_stream.h"

#include <memory>
#include <variant>

#include "kernels/streams/engines/sequential_rows.h"
#include "kernels/streams/torch/binomial.h"
#include "kernels/streams/torch/calls.h"
#include "kernels/streams/torch/gamma.h"
#include "kernels/streams/torch/generator.h"
#include "kernels/streams/torch/old_calls.h"
#include "kernels/streams/torch/permutation.h"
#include "kernels/streams/torch/poisson.h"
#include "kernels/streams/torch/rules.h"
#include "kernels/streams/torch/streams.h"
#include "kernels/streams/torch/truncated_normal.h"

namespace tensorand::frameworks {
namespace {

constexpr std::string_view kName = "torch-cpu";

absl::StatusOr<TorchGenerator> GeneratorAt(const Recipe& recipe) {
  return TorchGenerator::At(recipe.start);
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

template <typename T>
struct TorchCpuLogNormal {
  using Parameters = LogNormal;

  TENSORAND_INLINE static T Sample(TorchGenerator& generator, const LogNormal& normal) {
    return RoundTo<T>(CudaExp(Fma(NextTorchNormal(generator), normal.std, normal.mean)));
  }
};

// The calls that differ between releases.
struct ReleaseCalls {
  TorchCall (*uniform)(const Uniform&, DType) = MakeTorchCall;
  TorchCall (*normal)(const Normal&, DType, bool noncontiguous) = MakeTorchCall;
};

Table TableOf(ReleaseCalls calls) {
  const auto open_normal = [calls](const TensorSpec& tensor, const TorchGenerator& generator) {
    const auto& normal = std::get<Normal>(tensor.distribution);
    return SequenceOf(generator, calls.normal(normal, tensor.dtype, tensor.noncontiguous));
  };
  return {
      CallRow<GeneratorAt, Uniform>({kFloatDTypes, kComplexDTypes}, calls.uniform, CostByDType,
                                    CheckTorchWidth),
      CallRow<GeneratorAt, RandInt>({DType::kBool, kIntegerDTypes, kFloatDTypes}, MakeTorchCall,
                                    CostOfRandInt),
      SequenceRow<GeneratorAt, Normal>({kFloatDTypes, kComplexDTypes}, open_normal, CostOfNormal),
      CallRow<GeneratorAt, Bernoulli>({DType::kBool, kIntegerDTypes, kFloatDTypes}, MakeTorchCall,
                                      Exactly<2>),
      SequenceRow<GeneratorAt, Permutation>({kIntegerDTypes, kFloatDTypes}, OpenTorchPermutation,
                                            CostOfTorchPermutation),
      CallRow<GeneratorAt, Exponential>(kFloatDTypes, MakeTorchCall, Exactly<2>),
      CallRow<GeneratorAt, Dropout>({DType::kBool, kFloatDTypes}, MakeTorchCall, Exactly<2>),
      CallRow<GeneratorAt, Threshold>({DType::kFloat32, DType::kFloat64}, MakeTorchCall,
                                      CostByDType),
      CallRow<GeneratorAt, RawBits>(DType::kInt32, MakeTorchCall, Exactly<1>),
      CallRow<GeneratorAt, Cauchy>(kFloatDTypes, MakeTorchCall, Exactly<2>, CheckTorchCauchy),
      CallRow<GeneratorAt, Geometric>({kIntegerDTypes, kFloatDTypes}, MakeTorchCall, Exactly<2>,
                                      CheckTorchGeometric),
      CallRow<GeneratorAt, Slope>(kFloatDTypes, MakeTorchCall, Exactly<2>),
      ScalarRow<GeneratorAt, TorchCpuLogNormal, Float16, BFloat16, float, double>(AtMost<50>),
      ScalarRow<GeneratorAt, TorchGamma, float, double>(AtMost<200>),
      ScalarRow<GeneratorAt, TorchCpuPoisson, int64_t>(AtMost<150>),
      ScalarRow<GeneratorAt, TorchBinomial, float, double>(AtMost<600>),
  };
}

// The truncated normal is nn.init.trunc_normal_, which is built on these releases' calls.
Table NewestTable() {
  Table table = TableOf({});
  table.push_back(SequenceRow<GeneratorAt, TruncatedNormal>(kFloatDTypes, OpenTorchTruncatedNormal,
                                                            CostOfTorchTruncatedNormal,
                                                            CheckTorchTruncatedNormal));
  return table;
}

class TorchCpuStream final : public TableStream {
 public:
  using TableStream::TableStream;

  DType DefaultDType(const Distribution& distribution) const override {
    return TorchDefaultDType(distribution);
  }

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
  constexpr StreamTraits kOther = {.name = kName, .pinned = false};
  RegisterReleases<TorchCpuStream>(registry, {.name = kName}, {"2.14", "2.13", "2.15", "2.16"},
                                   NewestTable());
  RegisterReleases<TorchCpuStream>(registry, kOther, {"2.12"},
                                   TableOf({.normal = MakeNormalCallOf212}));
  RegisterReleases<TorchCpuStream>(registry, kOther, {"2.11", "2.10", "2.9"},
                                   TableOf({MakeUniformCallOf211, MakeNormalCallOf211}));
}

}  // namespace tensorand::frameworks
