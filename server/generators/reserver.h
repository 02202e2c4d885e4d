// Reserve: advance states, atomically and once for each request id, and return recipes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/requests.h"
#include "server/generators/draw_plan.h"
#include "server/generators/generators.h"
#include "server/generators/state_locks.h"

namespace tensorand::server {

struct Reserved {
  std::vector<Recipe> recipes;
  std::string stamp;  // of the state that a block came from
};

// Thread-safe.
class Reserver {
 public:
  explicit Reserver(Generators& generators) : generators_(generators) {}

  // A recipe for each draw. All are reserved or none. In a batch, errors say which draw. A repeat
  // is refused if one of its states has been seeded, set or switched, perhaps by the caller.
  absl::StatusOr<Reserved> Reserve(const Caller& caller, std::span<const ReservationRequest> draws,
                                   AdmitDraw admit);

 private:
  Generators& generators_;
  StateLocks locks_;
};

}  // namespace tensorand::server
