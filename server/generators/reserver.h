// Reserve: advance states, atomically and once for each request id, and return recipes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/requests.h"
#include "server/generators/claims.h"
#include "server/generators/generators.h"

namespace tensorand::server {

// Thread-safe.
class Reserver {
 public:
  // May refuse a draw, and with it the whole call, before anything changes. It sees the draws in
  // order, and starts again from the first if a state moves meanwhile. It must not block.
  using Admit = absl::FunctionRef<absl::Status(size_t position, const Recipe& recipe)>;

  explicit Reserver(Generators& generators) : generators_(generators) {}

  // A recipe for each draw. All are reserved or none. In a batch, errors say which draw.
  absl::StatusOr<std::vector<Recipe>> Reserve(const Caller& caller,
                                              std::span<const ReservationRequest> draws,
                                              Admit admit);

 private:
  class Reservation;

  Generators& generators_;
  Claims claims_;
};

// Refuses a call whose draws step through more words than the rules allow.
absl::Status CheckSequentialWords(uint64_t words, const StateRules& rules);

// `status`, placed in its batch if there is one.
absl::Status AtDraw(size_t position, size_t draws, const absl::Status& status);

}  // namespace tensorand::server
