#include "kernels/streams/native/stream.h"

#include <array>
#include <memory>
#include <span>

#include "kernels/backends/cuda/cuda_status.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "kernels/streams/native/cpu_kernel.h"
#include "kernels/streams/native/cuda_launch.h"
#include "kernels/streams/native/parameters.h"

namespace tensorand::native {
namespace {

constexpr std::string_view kName = "native";
constexpr uint64_t kOffsets = uint64_t{1} << kOffsetBits;

DrawBits BitsOf(const Recipe& recipe) {
  return {PhiloxKey(recipe.start.seed), recipe.start.position.offset};
}

int PartsOf(const Recipe& recipe) { return IsComplex(recipe.tensor.dtype) ? 2 : 1; }

absl::StatusOr<Position> Moved(const Position& position, uint64_t draws) {
  if (position.offset + draws < kOffsets) return Position{position.offset + draws};
  return FieldError(absl::StatusCode::kOutOfRange, "offset", "the state has used up its ", kOffsets,
                    " draws; seed or fork it");
}

class NativeStream final : public Stream {
 public:
  NativeStream() : Stream({.name = kName}) {}

  absl::Status ValidatePosition(const Position& position) const override {
    if (position.offset >= kOffsets) return InvalidField("offset", "must be below ", kOffsets);
    if (!position.engine.empty()) return InvalidField("engine", "a native state has none");
    return absl::OkStatus();
  }

  absl::Status Validate(const Recipe& recipe) const override {
    if (recipe.arithmetic != Arithmetic::kPortable) {
      return InvalidField("arithmetic", "native draws are always portable");
    }
    return MakeSampler(recipe.tensor, BitsOf(recipe)).status();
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

class CudaKernel final : public Kernel {
 public:
  explicit CudaKernel(const Recipe& recipe)
      : bits_(BitsOf(recipe)),
        sampler_(MakeSampler(recipe.tensor, bits_).value()),
        parts_(PartsOf(recipe)) {}

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    auto* stream = static_cast<cudaStream_t>(context.queue);
    return CudaStatus(Launch(sampler_, bits_, runs.InScalars(parts_), out, stream));
  }

 private:
  DrawBits bits_;
  Sampler sampler_;
  int parts_;
};

std::unique_ptr<Kernel> OnCpu(const Recipe& recipe) {
  const DrawBits bits = BitsOf(recipe);
  return MakeCpuKernel(MakeSampler(recipe.tensor, bits).value(), bits, PartsOf(recipe));
}

std::unique_ptr<Kernel> OnCuda(const Recipe& recipe) {
  return std::make_unique<CudaKernel>(recipe);
}

}  // namespace

void Register(Registry& registry) {
  registry.AddStream(std::make_unique<NativeStream>());
  const auto add = [&](std::string_view distribution, const auto&... dtypes) {
    (registry.AddKernels(kName, distribution, dtypes, kCpuBackend, OnCpu), ...);
    (registry.AddKernels(kName, distribution, dtypes, kCudaBackend, OnCuda), ...);
  };
  add(Uniform::kName, kFloatDTypes, kComplexDTypes);
  add(RandInt::kName, kIntegerDTypes, kFloatDTypes);
  add(Normal::kName, kFloatDTypes, kComplexDTypes);
  add(TruncatedNormal::kName, kFloatDTypes);
  add(Bernoulli::kName, std::array{DType::kBool}, kIntegerDTypes, kFloatDTypes);
  add(Permutation::kName, kIntegerDTypes);
}

}  // namespace tensorand::native
