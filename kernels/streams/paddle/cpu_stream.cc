#include "kernels/streams/paddle/cpu_stream.h"

#include <array>
#include <memory>
#include <numbers>
#include <variant>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/sequential_rows.h"
#include "kernels/streams/paddle/calls.h"
#include "kernels/streams/paddle/cpu_samplers.h"
#include "kernels/streams/paddle/permutation.h"
#include "kernels/streams/paddle/row_draws.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/twister_stream.h"

namespace tensorand::frameworks {
namespace {

constexpr std::string_view kName = "paddle-cpu";

// A complex uniform: Paddle draws all the real parts, and then all the imaginary ones.
template <typename Real>
class PlanarSequence final : public Sequence {
 public:
  PlanarSequence(const Twister64& real, const Twister64& imaginary, const PaddleCall& call)
      : real_(real, call), imaginary_(imaginary, call) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& stop) override {
    auto* values = reinterpret_cast<Real*>(out);
    for (const size_t part : {0, 1}) {
      std::array<Real, kLongestTile> plane;
      auto* target = out == nullptr ? nullptr : reinterpret_cast<std::byte*>(plane.data());
      TENSORAND_RETURN_IF_ERROR((part == 0 ? real_ : imaginary_).Next(count, target, stop));
      for (size_t i = 0; out != nullptr && i < count; ++i) values[2 * i + part] = plane[i];
    }
    return absl::OkStatus();
  }

  void Jump(uint64_t elements) override {
    real_.Jump(elements);
    imaginary_.Jump(elements);
  }

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    return imaginary_.RunToEnd(elements, stop);
  }

 private:
  CallSequence<Twister64> real_;
  CallSequence<Twister64> imaginary_;
};

std::unique_ptr<Sequence> OpenPlanar(const TensorSpec& tensor, const Twister64& engine) {
  const PaddleCall call = MakePaddleCall(std::get<Uniform>(tensor.distribution), tensor.dtype);
  Twister64 imaginary = engine;
  imaginary.Skip(ElementCount(tensor.shape));
  if (tensor.dtype == DType::kComplex64) {
    return std::make_unique<PlanarSequence<float>>(engine, imaginary, call);
  }
  return std::make_unique<PlanarSequence<double>>(engine, imaginary, call);
}

Cost CostOfPolar(const Recipe& recipe) {
  return SequentialCost(recipe, PartsOf(recipe.tensor.dtype) * 4 / std::numbers::pi);
}

constexpr auto kAt = PaddleTwisterStream::EngineOf;

template <typename Real>
absl::StatusOr<PaddleFractions<Real>> FractionsAt(const Recipe& recipe) {
  TENSORAND_ASSIGN_OR_RETURN(const Twister64 engine, kAt(recipe));
  return PaddleFractions<Real>(engine);
}

// For a draw that takes one word for each element, whatever the values of its tensors.
TableRow WithOneWordEach(TableRow row) {
  row.operands = OperandUse::kWhole;
  row.advance = [](const Recipe& recipe, const StopToken& /*stop*/) -> absl::StatusOr<Position> {
    const uint64_t elements = ElementCount(recipe.tensor.shape);
    if (elements == 0) return recipe.start.position;
    TENSORAND_ASSIGN_OR_RETURN(Twister64 engine, kAt(recipe));
    engine.Skip(elements);
    return Position{.engine = engine.Save()};
  };
  row.advance_into = nullptr;
  return row;
}

absl::Status CheckPermutation(const Recipe& recipe) {
  return CheckPermutationSize(recipe, INT32_MAX);
}

absl::Status CheckPoisson(const Poisson& poisson, DType /*dtype*/) {
  if (poisson.rate <= INT32_MAX) return absl::OkStatus();
  return InvalidField("rate", Shortest(poisson.rate), " is beyond Paddle's 32-bit counts");
}

// A row's sum is a gamma of the sum of its concentrations.
absl::Status CheckDirichlet(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const double each = std::get<Dirichlet>(tensor.distribution).concentration;
  return Gamma{each * static_cast<double>(RowLength(tensor))}.Check(tensor.dtype, 1);
}

template <typename Real>
TableRow DirichletRow() {
  const auto open = [](const TensorSpec& tensor, const Twister64& engine) {
    TensorSpec gammas = tensor;
    gammas.distribution = Gamma{std::get<Dirichlet>(tensor.distribution).concentration};
    return OpenPaddleDirichlet<Real>(tensor, engine, ScalarCall<TorchGamma<Real>, Real>(gammas));
  };
  TableRow row =
      SequenceRow<kAt, Dirichlet>(DTypeOf<Real>(), open, CostOfPaddleDirichlet, CheckDirichlet);
  row.operands = OperandUse::kInOrder;
  return row;
}

Table PaddleCpuTable() {
  return {
      CallRow<kAt, Uniform>(kFloatDTypes, MakePaddleCall, Exactly<1>, CheckPaddleUniform),
      SequenceRow<kAt, Uniform>(kComplexDTypes, OpenPlanar, Exactly<2>, CheckPaddleUniform),
      CallRow<kAt, RandInt>(kPaddleIntegerDTypes, MakePaddleCall, AtMost<1>, CheckPaddleRandInt),
      CallRow<kAt, Normal>({kFloatDTypes, kComplexDTypes}, MakePaddleCall, CostOfPolar,
                           CheckPaddleNormal),
      CallRow<kAt, TruncatedNormal>({DType::kBFloat16, kPaddleRealDTypes}, MakePaddleCall,
                                    Exactly<1>, CheckPaddleTruncatedNormal),
      WithOneWordEach(SequenceRow<kAt, Bernoulli>({DType::kBool, kPaddleRealDTypes},
                                                  OpenPaddleBernoulli, Exactly<1>)),
      SequenceRow<kAt, Permutation>({kPaddleIntegerDTypes, kPaddleRealDTypes},
                                    OpenPaddlePermutation, CostOfPaddlePermutation,
                                    CheckPermutation),
      CallRow<kAt, Exponential>(kPaddleRealDTypes, MakePaddleCall, Exactly<1>,
                                CheckPaddleExponential),
      CallRow<kAt, Dropout>({DType::kBool, kFloatDTypes}, MakePaddleCall, Exactly<1>),
      ScalarRow<FractionsAt<float>, TorchGamma, float>(AtMost<100>),
      ScalarRow<FractionsAt<double>, TorchGamma, double>(AtMost<100>),
      ScalarRow<FractionsAt<double>, PaddleCpuPoisson, int64_t>(AtMost<200>, CheckPoisson),
      ScalarRow<FractionsAt<float>, PaddleCpuBinomial, int64_t>(AtMost<200>, CheckPaddleBinomial),
      ScalarRow<FractionsAt<double>, PaddleCpuBinomial, double>(AtMost<200>, CheckPaddleBinomial),
      DirichletRow<float>(),
      DirichletRow<double>(),
      WithOneWordEach(SequenceRow<kAt, Categorical>(kPaddleCountDTypes, OpenPaddleCategorical,
                                                    CostOfPaddleCategorical,
                                                    CheckPaddleCategorical)),
  };
}

}  // namespace

void RegisterPaddleCpu(Registry& registry) {
  TableStream::Register(registry, std::make_unique<PaddleTwisterStream>(kName, PaddleCpuTable()));
}

}  // namespace tensorand::frameworks
