#include "kernels/streams/native/stream.h"

#include <algorithm>
#include <memory>
#include <variant>

#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "kernels/selection/operand_checks.h"
#include "kernels/streams/native/choose_sampler.h"
#include "kernels/streams/native/cpu_kernel.h"
#include "kernels/streams/native/element_kernel.h"
#include "kernels/streams/native/row_kernel.h"
#include "kernels/streams/native/truncated_kernel.h"

namespace tensorand::native {
namespace {

constexpr uint64_t kOffsets = uint64_t{1} << kOffsetBits;

absl::StatusOr<Position> Moved(const Position& position, uint64_t draws) {
  if (position.offset + draws < kOffsets) return Position{position.offset + draws};
  return FieldError(absl::StatusCode::kOutOfRange, "offset", "the state has used up its ", kOffsets,
                    " draws; seed or fork it");
}

std::unique_ptr<Kernel> MakeKernel(const Recipe& recipe) {
  if (RowFormOf(recipe.tensor.distribution) != RowForm::kNone) return MakeCpuRowKernel(recipe);
  std::unique_ptr<Kernel> plain = MakeCpuKernel(recipe);
  return plain != nullptr ? std::move(plain) : MakeCpuElementKernel(recipe);
}

class NativeStream final : public Stream {
 public:
  NativeStream() : Stream({.name = kName, .counter_based = true}) {}

  OperandUse OperandUseOf(const TensorSpec& /*tensor*/) const override {
    return OperandUse::kByElement;
  }

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.offset >= kOffsets) return InvalidField("offset", "must be below ", kOffsets);
    if (!position.engine.empty()) return InvalidField("engine", "a native state has none");
    return absl::OkStatus();
  }

  absl::Status Validate(const Recipe& recipe) const override {
    if (recipe.arithmetic != Arithmetic::kPortable) {
      return InvalidField("arithmetic", "native draws are always portable");
    }
    const TensorSpec& tensor = recipe.tensor;
    if (std::holds_alternative<Binomial>(tensor.distribution) && !tensor.operands.empty()) {
      return CheckExtremes(tensor, [&](const Distribution& extreme) {
        return CheckSampler({extreme, {1}, tensor.dtype});
      });
    }
    return CheckSampler(tensor);
  }

  // A part of a row costs as much as all of it.
  Cost CostOf(const Recipe& recipe) const override {
    const TensorSpec& tensor = recipe.tensor;
    if (std::holds_alternative<TruncatedNormal>(tensor.distribution) && !tensor.operands.empty()) {
      const uint64_t elements = ElementCount(tensor.shape);
      return {.scratch_bytes = std::min(elements, kMostTruncations) * kTruncationBytes};
    }
    const auto* categorical = std::get_if<Categorical>(&tensor.distribution);
    if (RowFormOf(tensor.distribution) == RowForm::kNone ||
        (categorical != nullptr && categorical->replace)) {
      return {};
    }
    const uint64_t row = std::max<int64_t>(RowLength(tensor), 1);
    return {.sequential_words = UINT64_MAX,
            .scratch_bytes = kRowScratchBytes * row,
            .seek_words = row,
            .elements_per_seek =
                categorical != nullptr ? static_cast<uint64_t>(LastSize(tensor.shape)) : 0};
  }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& /*stop*/) const override {
    return Moved(state.position, ElementCount(recipe.tensor.shape) > 0 ? 1 : 0);
  }

  absl::StatusOr<Position> SkipAhead(const Position& position) const override {
    constexpr uint64_t kLeastSkip = uint64_t{1} << 40;
    return Moved(position, kLeastSkip + SystemEntropy() % kLeastSkip);
  }
};

}  // namespace

absl::Status CheckSampler(const TensorSpec& tensor) {
  return VisitSampler(
      tensor, {PhiloxKey()}, [](const auto& /*sampler*/) { return absl::OkStatus(); },
      /*only_checks=*/true);
}

void Register(Registry& registry) {
  registry.AddStream(std::make_unique<NativeStream>());
  for (const Distribution& distribution : EveryDistribution()) {
    registry.AddKernels(kName, Name(distribution), NativeDTypesOf(distribution), kCpuBackend,
                        MakeKernel);
  }
}

}  // namespace tensorand::native
