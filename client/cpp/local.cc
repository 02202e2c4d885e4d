#include "client/cpp/local.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "client/cpp/generator_draws.h"
#include "client/cpp/memory.h"
#include "client/cpp/messages.h"
#include "client/local/local.h"
#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "proto/translate.h"
#include "proto/translate_operands.h"

namespace tensorand::client {
namespace {

absl::StatusOr<TensorInfo> Expand(const v1::ExpandRequest& request, const Buffer& out) {
  TENSORAND_ASSIGN_OR_RETURN(v1::TensorInfo info,
                             local::Expand(request, {out.bytes, out.device, out.cuda_stream}));
  return Decode(std::move(info));
}

}  // namespace

class LocalGenerator::Position {
 public:
  explicit Position(Generator generator)
      : start_(local::StateOf(generator)), generator_(std::move(generator)) {}

  // For what no draw changes. It takes no lock, which a forked child could never get.
  const v1::State& start() const { return start_; }

  v1::State Now() {
    const std::scoped_lock lock(mutex_);
    return local::StateOf(generator_);
  }

  template <typename Step>
  std::invoke_result_t<Step, Generator&> Take(const Step& step) {
    if (process_ != getpid()) {
      return FieldError(absl::StatusCode::kFailedPrecondition, "generator",
                        "it would repeat the draws of the process that made it; ",
                        "draw from its Fork, with a label for each process");
    }
    const std::scoped_lock lock(mutex_);
    return step(generator_);
  }

 private:
  const v1::State start_;
  const pid_t process_ = getpid();
  std::mutex mutex_;
  Generator generator_;
};

LocalGenerator::LocalGenerator(std::unique_ptr<Position> position)
    : position_(std::move(position)) {}
LocalGenerator::LocalGenerator(LocalGenerator&&) noexcept = default;
LocalGenerator& LocalGenerator::operator=(LocalGenerator&&) noexcept = default;
LocalGenerator::~LocalGenerator() = default;

absl::StatusOr<LocalGenerator> LocalGenerator::Seeded(const OwnSeed& seed) {
  TENSORAND_ASSIGN_OR_RETURN(const State state, SeededState(seed));
  return From(state);
}

absl::StatusOr<LocalGenerator> LocalGenerator::From(const State& state) {
  TENSORAND_ASSIGN_OR_RETURN(Generator generator, local::GeneratorAt(state.message()));
  return LocalGenerator(std::make_unique<Position>(std::move(generator)));
}

State LocalGenerator::state() const { return State(position_->Now()); }

absl::StatusOr<LocalGenerator> LocalGenerator::Fork(std::string_view label) const {
  TENSORAND_ASSIGN_OR_RETURN(v1::State child, local::Fork(position_->start(), label));
  return From(State(std::move(child)));
}

absl::StatusOr<Tensor> LocalGenerator::Draw(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, EncodeForGenerator(request));
  TENSORAND_ASSIGN_OR_RETURN(const auto info, MeasureOn(position_->start().stream(), draw));
  return Filled(info.size_bytes(), [&](std::span<std::byte> out) { return Draw(request, {out}); });
}

absl::StatusOr<TensorInfo> LocalGenerator::Draw(const DrawRequest& request, const Buffer& out) {
  return DrawFrom(*position_, request, out);
}

absl::StatusOr<Recipe> LocalGenerator::Reserve(const DrawRequest& request) {
  return ReserveFrom(*position_, request);
}

absl::StatusOr<TensorInfo> Measure(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  TENSORAND_ASSIGN_OR_RETURN(v1::TensorInfo info, local::Measure(draw.tensor(), draw.delivery()));
  return Decode(std::move(info));
}

absl::StatusOr<TensorInfo> Measure(const Recipe& recipe, const Delivery& delivery) {
  TENSORAND_RETURN_IF_ERROR(CheckFormatVersion(recipe.message().format_version()));
  TENSORAND_ASSIGN_OR_RETURN(v1::TensorInfo info,
                             local::Measure(recipe.message().tensor(), Encode(delivery)));
  return Decode(std::move(info));
}

absl::StatusOr<TensorInfo> ExpandLocally(const Recipe& recipe, const Delivery& delivery,
                                         const Buffer& out) {
  return Expand(Encode(recipe, delivery), out);
}

absl::StatusOr<Tensor> ExpandLocally(const Recipe& recipe, const Delivery& delivery) {
  TENSORAND_ASSIGN_OR_RETURN(const TensorInfo info, Measure(recipe, delivery));
  return Filled(info.size_bytes,
                [&](std::span<std::byte> out) { return ExpandLocally(recipe, delivery, {out}); });
}

absl::StatusOr<TensorInfo> ExpandLocallyTo(const Recipe& recipe, const Delivery& delivery,
                                           const Sink& sink) {
  const DefaultFloatEnvironment arithmetic;
  constexpr int64_t kPieceBytes = int64_t{8} << 20;
  v1::TensorInfo described;
  TENSORAND_ASSIGN_OR_RETURN(Expansion expansion,
                             local::Prepare(Encode(recipe, delivery), kCpuKind, described));
  TensorInfo info = Decode(std::move(described));
  TENSORAND_ASSIGN_OR_RETURN(const HostBuffer memory, expansion.device().AllocateHost(kPieceBytes));
  TENSORAND_RETURN_IF_ERROR(sink.begin(info));
  for (int64_t done = 0; done < info.size_bytes; done += kPieceBytes) {
    const std::span piece(memory.get(), std::min(kPieceBytes, info.size_bytes - done));
    TENSORAND_RETURN_IF_ERROR(expansion.Read(done, piece));
    TENSORAND_RETURN_IF_ERROR(sink.write(piece));
  }
  return info;
}

absl::StatusOr<Recipe> ReserveLocally(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, Encode(request));
  TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe, local::Plan(draw.tensor(), draw.source()));
  return Recipe(std::move(recipe));
}

absl::StatusOr<Recipe> ReserveLocally(const DrawRequest& request, State& state) {
  TENSORAND_ASSIGN_OR_RETURN(LocalGenerator generator, LocalGenerator::From(state));
  TENSORAND_ASSIGN_OR_RETURN(Recipe recipe, generator.Reserve(request));
  state = generator.state();
  return recipe;
}

absl::StatusOr<TensorInfo> DrawLocally(const DrawRequest& request, const Buffer& out) {
  TENSORAND_ASSIGN_OR_RETURN(v1::DrawRequest draw, Encode(request));
  v1::ExpandRequest expand;
  TENSORAND_ASSIGN_OR_RETURN(*expand.mutable_recipe(), local::Plan(draw.tensor(), draw.source()));
  RestoreValues(draw.tensor(), *expand.mutable_recipe());
  expand.mutable_delivery()->Swap(draw.mutable_delivery());
  return Expand(expand, out);
}

absl::StatusOr<Tensor> DrawLocally(const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const TensorInfo info, Measure(request));
  return Filled(info.size_bytes,
                [&](std::span<std::byte> out) { return DrawLocally(request, {out}); });
}

absl::StatusOr<Recipe> WithOperands(const Recipe& recipe, std::span<const Operand> operands) {
  v1::Recipe filled = recipe.message();
  auto& pinned = *filled.mutable_tensor()->mutable_operands();
  for (const Operand& operand : operands) {
    const auto found = std::ranges::find(pinned, operand.parameter, &v1::Operand::parameter);
    if (found == pinned.end())
      return InvalidField(operand.parameter, "is not a tensor in this recipe");
    if (!std::ranges::equal(operand.shape, found->shape())) {
      return InvalidField(operand.parameter,
                          "has another shape than the one that the recipe was drawn with");
    }
    WriteValues(operand, *found);
  }
  return Recipe(std::move(filled));
}

absl::StatusOr<State> SeededState(const OwnSeed& seed) {
  TENSORAND_ASSIGN_OR_RETURN(v1::State state, local::Seeded(Encode(seed)));
  return State(std::move(state));
}

absl::StatusOr<State> DecodeFrameworkState(std::string_view stream, std::string_view bytes) {
  v1::FrameworkState encoded;
  encoded.set_stream(stream);
  encoded.set_data(bytes);
  TENSORAND_ASSIGN_OR_RETURN(v1::State state, local::DecodeFrameworkState(encoded));
  return State(std::move(state));
}

absl::StatusOr<std::string> EncodeFrameworkState(const State& state) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::FrameworkState encoded,
                             local::EncodeFrameworkState(state.message()));
  return encoded.data();
}

}  // namespace tensorand::client
