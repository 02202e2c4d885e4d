// From states to recipes, with no store: the pure part of a reservation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/requests.h"
#include "server/generators/namespace_transaction.h"

namespace tensorand::server {

// May refuse a draw, and with it the whole call, before anything changes. It sees the draws in
// order, and starts again from the first if a state moves meanwhile. It must not block.
using AdmitDraw = absl::FunctionRef<absl::Status(size_t position, const Recipe& recipe)>;

// Refuses a call whose draws step through more words than the rules allow.
absl::Status CheckSequentialWords(uint64_t words, const StateRules& rules);

// `status`, placed in its batch if there is one.
absl::Status AtDraw(size_t position, size_t draws, const absl::Status& status);

// A sequential stream takes some tens of microseconds for this many words, and as long goes on so
// many draws. More is heavy work, which may not hold up the store.
inline constexpr uint64_t kLightWords = uint64_t{1} << 16;
inline constexpr size_t kLightDraws = 32;

// One call's draws, or one block, whose recipe has only its start. Its arguments must outlive it.
class DrawPlan {
 public:
  // How a draw names a state: a device, and an index unless it is the current one.
  struct Mention {
    std::string device;
    std::optional<int64_t> index;
    size_t first_draw;
  };

  DrawPlan(std::span<const ReservationRequest> draws, const Registry& registry,
           const StateRules& rules, AdmitDraw admit);

  // Each way in which the draws name a state. Two of them may mean the same one.
  const std::vector<Mention>& mentions() const { return mentions_; }
  size_t size() const { return draws_.size(); }

  // All that must be the same for two reservations to be one.
  std::string Arguments() const;

  // Works out the recipes from `before`, which has each mentioned state once. If `lightly`, gives
  // up on heavy work, and returns false.
  absl::StatusOr<bool> Advance(const std::vector<Slot>& before, bool lightly,
                               const StopToken& stop);

  // After Advance: the states as the draws leave them, and what Repeat will need.
  const std::vector<Slot>& after() const { return after_; }
  ReservationRecord Record(const std::vector<Slot>& before) const;

  // Works out again the recipes of a call whose Record this is.
  absl::Status Repeat(const ReservationRecord& first, const StopToken& stop);

  std::vector<Recipe> TakeRecipes() { return std::move(recipes_); }

 private:
  absl::Status Begin(const std::vector<Slot>& before);
  State* StateOf(size_t position);
  absl::Status RepeatVersion1(const ReservationRecord& first);
  absl::StatusOr<bool> AdvanceOne(size_t position, bool lightly, const StopToken& stop);

  std::span<const ReservationRequest> draws_;
  const Registry& registry_;
  const StateRules& rules_;
  AdmitDraw admit_;
  std::vector<Mention> mentions_;
  std::vector<size_t> mention_of_draw_;

  std::vector<Slot> after_;
  std::vector<size_t> slot_of_mention_;
  std::vector<Recipe> recipes_;
  std::vector<std::pair<size_t, uint64_t>> entropy_seeds_;
  uint64_t words_ = 0;          // that expanding the draws so far would step through
  uint64_t stepped_words_ = 0;  // that advancing their states does
};

}  // namespace tensorand::server
