// The part of the SDK that needs no server. The bytes are those that a server would send. All of
// it is thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/requests.h"
#include "client/cpp/values.h"

namespace tensorand::client {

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
