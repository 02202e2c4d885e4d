// Reads the parts of a draw request. The server and local expansion both use it, so that they
// accept the same requests.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "kernels/dispatch/device_name.h"
#include "kernels/dispatch/expansion.h"
#include "kernels/dispatch/registry.h"
#include "kernels/selection/region.h"
#include "kernels/selection/selected_bytes.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand {

// What a draw reserves.
struct ReservationRequest {
  TensorSpec tensor;
  DeviceName generator;
  std::optional<int64_t> index;
  std::optional<State> own_state;  // takes the generator's place
  PlanOptions options;
  uint64_t block = 0;  // if not 0, so many offsets are reserved in place of the tensor
};

// Of an OwnSeed or a SeedRequest.
template <typename Message>
absl::StatusOr<State> ReadSeed(const Message& message, const Registry& registry) {
  const auto number = message.has_seed() ? std::optional(message.seed()) : std::nullopt;
  return registry.Seed(message.stream(), number, message.seed_words());
}

absl::StatusOr<State> ReadOwnSeed(const v1::OwnSeed& own, const Registry& registry);

// The operands' values are left for CheckOperands or CheckWholeOperands, which can be stopped.
absl::StatusOr<ReservationRequest> ReadReservationRequest(const v1::TensorSpec& tensor,
                                                          const v1::Source& source,
                                                          const Registry& registry);

absl::StatusOr<Region> ReadRegion(const v1::Delivery& delivery, const Shape& shape);

// The region must have passed SelectedBytes.
void Describe(const Region& region, DType dtype, v1::TensorInfo& out);
void Describe(const Recipe& recipe, const Expansion& expansion, v1::TensorInfo& out);

}  // namespace tensorand
