#include "kernels/streams/paddle/cpu_stream.h"

#include <array>
#include <memory>
#include <numbers>
#include <variant>

#include "kernels/streams/engines/sequential_rows.h"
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

Table PaddleCpuTable() {
  constexpr auto kAt = PaddleTwisterStream::EngineOf;
  return {
      CallRow<kAt, Uniform>(kFloatDTypes, MakePaddleCall, Exactly<1>, CheckPaddleUniform),
      SequenceRow<kAt, Uniform>(kComplexDTypes, OpenPlanar, Exactly<2>, CheckPaddleUniform),
      CallRow<kAt, RandInt>(kPaddleIntegerDTypes, MakePaddleCall, AtMost<1>, CheckPaddleRandInt),
      CallRow<kAt, Normal>({kFloatDTypes, kComplexDTypes}, MakePaddleCall, CostOfPolar,
                           CheckPaddleNormal),
  };
}

}  // namespace

void RegisterPaddleCpu(Registry& registry) {
  TableStream::Register(registry, std::make_unique<PaddleTwisterStream>(kName, PaddleCpuTable()));
}

}  // namespace tensorand::frameworks
