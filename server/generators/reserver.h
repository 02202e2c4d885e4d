// Reserve: advance states, atomically and once for each request id, and return recipes.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/requests.h"
#include "server/generators/draw_plan.h"
#include "server/generators/generators.h"
#include "server/generators/state_locks.h"

namespace tensorand::server {

struct Reserved {
  std::vector<Recipe> recipes;
  // These are an earlier call's, and one of their states has been seeded or set since.
  bool stale = false;
};

// Thread-safe.
class Reserver {
 public:
  explicit Reserver(Generators& generators) : generators_(generators) {}

  // A recipe for each draw. All are reserved or none. In a batch, errors say which draw.
  absl::StatusOr<Reserved> Reserve(const Caller& caller, std::span<const ReservationRequest> draws,
                                   AdmitDraw admit);

 private:
  Generators& generators_;
  StateLocks locks_;
};

}  // namespace tensorand::server
