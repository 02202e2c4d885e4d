#include "kernels/streams/paddle/cpu_stream.h"

#include <array>
#include <memory>
#include <numbers>
#include <utility>
#include <variant>

#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/paddle/calls.h"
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

PaddleCall CallFor(const TensorSpec& tensor) {
  return VisitOneOf<Uniform, RandInt, Normal>(tensor.distribution, [&](const auto& chosen) {
    return MakePaddleCall(chosen, tensor.dtype);
  });
}

absl::StatusOr<std::unique_ptr<Sequence>> Open(const Recipe& recipe, const StopToken& /*stop*/) {
  const TensorSpec& tensor = recipe.tensor;
  TENSORAND_ASSIGN_OR_RETURN(const Twister64 engine, PaddleTwisterStream::EngineOf(recipe));
  PaddleCall call = CallFor(tensor);
  if (!IsComplex(tensor.dtype) || !std::holds_alternative<Uniform>(tensor.distribution)) {
    return std::make_unique<CallSequence<Twister64>>(engine, std::move(call));
  }
  Twister64 imaginary = engine;
  imaginary.Skip(ElementCount(tensor.shape));
  if (tensor.dtype == DType::kComplex64) {
    return std::make_unique<PlanarSequence<float>>(engine, imaginary, call);
  }
  return std::make_unique<PlanarSequence<double>>(engine, imaginary, call);
}

Cost CostOfDraw(const Recipe& recipe) {
  const Distribution& distribution = recipe.tensor.distribution;
  const auto scalars = static_cast<double>(PartsOf(recipe.tensor.dtype));
  if (std::holds_alternative<Uniform>(distribution)) return SeekingCost(recipe, scalars);
  const bool polar = std::holds_alternative<Normal>(distribution);
  return SequentialCost(recipe, polar ? scalars * 4 / std::numbers::pi : scalars);
}

class PaddleCpuStream final : public PaddleTwisterStream {
 public:
  PaddleCpuStream() : PaddleTwisterStream(kName) {}

  Cost CostOf(const Recipe& recipe) const override { return CostOfDraw(recipe); }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override {
    return AdvanceInOrder(state, recipe, Open, CostOfDraw(recipe), stop);
  }
};

}  // namespace

void RegisterPaddleCpu(Registry& registry) {
  registry.AddStream(std::make_unique<PaddleCpuStream>());
  const auto make = [](const Recipe& recipe) {
    return MakeSequentialKernel(recipe, Open, CostOfDraw(recipe));
  };
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    registry.AddKernels(kName, distribution, JoinDTypes(dtypes...), kCpuBackend, make);
  };
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, kPaddleIntegerDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
}

}  // namespace tensorand::frameworks
