// The part of the SDK that needs no server. The bytes are those that a server would send. All of
// it is thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/requests.h"
#include "client/cpp/values.h"

namespace tensorand::client {

// Each draw goes on from the one before, and one that is refused changes nothing. A forked child
// would repeat its parent's draws, so its own are refused until it calls Fork.
//
//   LocalGenerator card = LocalGenerator::Seeded({.seed = 42, .stream =
//   "torch-cuda:a100"}).value(); const Tensor first = card.Draw({Normal{}, {4}}).value(); const
//   Tensor second = card.Draw({Normal{}, {4}}).value();
class LocalGenerator {
 public:
  static absl::StatusOr<LocalGenerator> Seeded(const OwnSeed& seed);
  static absl::StatusOr<LocalGenerator> From(const State& state);

  LocalGenerator(LocalGenerator&&) noexcept;
  LocalGenerator& operator=(LocalGenerator&&) noexcept;
  ~LocalGenerator();

  State state() const;
  // An independent generator, which the same seed and label always give.
  absl::StatusOr<LocalGenerator> Fork(std::string_view label) const;

  // The request names no state of its own.
  absl::StatusOr<Tensor> Draw(const DrawRequest& request);
  absl::StatusOr<TensorInfo> Draw(const DrawRequest& request, const Buffer& out);
  absl::StatusOr<Recipe> Reserve(const DrawRequest& request);

 private:
  class Position;
  explicit LocalGenerator(std::unique_ptr<Position> position);

  std::unique_ptr<Position> position_;
};

// The shape, dtype, layout and size of what would come, to make a buffer for it. A request with
// neither a dtype nor its own seed is measured for the native stream; Client::Explain knows better.
absl::StatusOr<TensorInfo> Measure(const DrawRequest& request);
absl::StatusOr<TensorInfo> Measure(const Recipe& recipe, const Delivery& delivery = {});

// `out` must be exactly as large as what is selected. The kernel runs on `delivery.run_on`, or else
// on the buffer's device.
absl::StatusOr<TensorInfo> ExpandLocally(const Recipe& recipe, const Delivery& delivery,
                                         const Buffer& out);
absl::StatusOr<Tensor> ExpandLocally(const Recipe& recipe, const Delivery& delivery = {});
absl::StatusOr<TensorInfo> ExpandLocallyTo(const Recipe& recipe, const Delivery& delivery,
                                           const Sink& sink);

// For a request that has its own seed.
absl::StatusOr<Recipe> ReserveLocally(const DrawRequest& request);
absl::StatusOr<TensorInfo> DrawLocally(const DrawRequest& request, const Buffer& out);
absl::StatusOr<Tensor> DrawLocally(const DrawRequest& request);

// From `state`, which moves past the draw unless that is refused. ExpandLocally makes the values.
absl::StatusOr<Recipe> ReserveLocally(const DrawRequest& request, State& state);

// A recipe pins its operands, and does not hold them. With them again, it can be expanded.
absl::StatusOr<Recipe> WithOperands(const Recipe& recipe, std::span<const Operand> operands);

absl::StatusOr<State> SeededState(const OwnSeed& seed);

// Between a state and what torch.get_rng_state() or torch.cuda.get_rng_state() returns, the bytes
// of a JAX key's data, or NumPy's engine as docs/framework-streams.md lays it out.
absl::StatusOr<State> DecodeFrameworkState(std::string_view stream, std::string_view bytes);
absl::StatusOr<std::string> EncodeFrameworkState(const State& state);

}  // namespace tensorand::client
