#include "server/generators/draw_plan.h"

#include <algorithm>
#include <map>

#include "kernels/saved/checksum.h"

namespace tensorand::server {
namespace {

using StateName = std::pair<std::string, std::optional<int64_t>>;

}  // namespace

absl::Status CheckSequentialWords(uint64_t words, const StateRules& rules) {
  if (words <= rules.max_sequential_words) return absl::OkStatus();
  return InvalidField("shape", "this draw would step through ", words,
                      " words, above the limit of ", rules.max_sequential_words,
                      " for one call (--max-sequential-words)");
}

absl::Status AtDraw(size_t position, size_t draws, const absl::Status& status) {
  if (status.ok() || draws == 1) return status;
  return Prefixed(absl::StrCat("draws[", position, "]."), status);
}

DrawPlan::DrawPlan(std::span<const ReservationRequest> draws, const Registry& registry,
                   const StateRules& rules, AdmitDraw admit)
    : draws_(draws), registry_(registry), rules_(rules), admit_(admit), mention_of_draw_(size()) {
  std::map<StateName, size_t> known;
  for (size_t i = 0; i < size(); ++i) {
    if (draws[i].own_state) continue;
    const auto [found, is_new] =
        known.try_emplace({draws[i].generator.ToString(), draws[i].index}, mentions_.size());
    if (is_new) mentions_.push_back({found->first.first, draws[i].index, i});
    mention_of_draw_[i] = found->second;
  }
}

// With lengths, so that no two lists of draws read alike.
std::string DrawPlan::Arguments() const {
  std::string arguments = "reserve";
  const auto append = [&](std::string_view part) {
    absl::StrAppend(&arguments, part.size(), ":", part);
  };
  const auto text = [](std::optional<int64_t> number) {
    return number ? absl::StrCat(*number) : "";
  };
  for (const ReservationRequest& draw : draws_) {
    append(CanonicalBytes(draw.tensor));
    append(draw.own_state ? EncodeState(*draw.own_state).SerializeAsString()
                          : draw.generator.ToString());
    append(text(draw.index));
    append(text(draw.options.op_seed));
    if (draw.block != 0) absl::StrAppend(&arguments, "block", draw.block);
  }
  return arguments;
}

absl::Status DrawPlan::Begin(const std::vector<Slot>& before) {
  std::map<StateName, size_t> known;
  for (size_t i = 0; i < before.size(); ++i) {
    known[{before[i].device, before[i].index}] = i;
    if (before[i].current) known[{before[i].device, std::nullopt}] = i;
  }
  slot_of_mention_.clear();
  for (const Mention& mention : mentions_) {
    const auto found = known.find({mention.device, mention.index});
    if (found == known.end()) return StoreDamaged("the record of a request id lacks a state");
    slot_of_mention_.push_back(found->second);
  }
  after_ = before;
  recipes_.clear();
  recipes_.reserve(size());
  entropy_seeds_.clear();
  words_ = stepped_words_ = 0;
  return absl::OkStatus();
}

// Null if the draw brings its own.
State* DrawPlan::StateOf(size_t position) {
  if (draws_[position].own_state) return nullptr;
  return &after_[slot_of_mention_[mention_of_draw_[position]]].state;
}

absl::StatusOr<bool> DrawPlan::Advance(const std::vector<Slot>& before, bool lightly,
                                       const StopToken& stop) {
  if (lightly && size() > kLightDraws) return false;
  TENSORAND_RETURN_IF_ERROR(Begin(before));
  for (size_t i = 0; i < size(); ++i) {
    if (i % kLightDraws == kLightDraws - 1 && !lightly) TENSORAND_RETURN_IF_ERROR(stop.Check());
    const absl::StatusOr<bool> advanced = AdvanceOne(i, lightly, stop);
    if (!advanced.ok()) return AtDraw(i, size(), advanced.status());
    if (!*advanced) return false;
  }
  return true;
}

absl::StatusOr<bool> DrawPlan::AdvanceOne(size_t position, bool lightly, const StopToken& stop) {
  const ReservationRequest& draw = draws_[position];
  State* const stored = StateOf(position);
  const State& state = draw.own_state ? *draw.own_state : *stored;
  if (draw.block != 0) {
    recipes_.push_back({.start = state});
    TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry_.FindStream(state.stream));
    TENSORAND_ASSIGN_OR_RETURN(stored->position, stream->PassBlock(state.position, draw.block));
    return true;
  }
  TENSORAND_ASSIGN_OR_RETURN(Recipe planned, registry_.Plan(state, draw.tensor, draw.options));
  const Recipe& recipe = recipes_.emplace_back(std::move(planned));
  if (recipe.op_seeded &&
      std::cmp_not_equal(draw.options.op_seed.value_or(-1), recipe.start.seed)) {
    entropy_seeds_.emplace_back(position, recipe.start.seed);
  }
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry_.FindStream(state.stream));
  const uint64_t words = stream->CostOf(recipe).WordsToAdvance();
  TENSORAND_RETURN_IF_ERROR(CheckSequentialWords(words, rules_));
  TENSORAND_RETURN_IF_ERROR(CheckSequentialWords(words_ += words, rules_));
  TENSORAND_RETURN_IF_ERROR(admit_(position, recipe));
  if (stored == nullptr) return true;

  if (!recipe.op_seeded) stepped_words_ += words;
  if (lightly && stepped_words_ > kLightWords) return false;
  TENSORAND_ASSIGN_OR_RETURN(stored->position, stream->Advance(*stored, recipe, stop));
  return true;
}

ReservationRecord DrawPlan::Record(const std::vector<Slot>& before) const {
  ReservationRecord record;
  for (const Slot& slot : before) {
    ReservationRecord::Origin& origin = *record.add_origins();
    origin.set_device(slot.device);
    origin.set_index(slot.index);
    origin.set_current(slot.current);
    *origin.mutable_state() = EncodeState(slot.state);
    origin.mutable_state()->set_generation(slot.generation);
  }
  Arithmetic arithmetic = Arithmetic::kPortable;
  int run = 0;
  for (const Recipe& recipe : recipes_) {
    if (std::exchange(arithmetic, recipe.arithmetic) != recipe.arithmetic) {
      record.add_arithmetic_runs(std::exchange(run, 0));
    }
    ++run;
  }
  for (size_t i = 0; i < size(); ++i) {
    if (draws_[i].block == 0 && recipes_[i].tensor.dtype != draws_[i].tensor.dtype) {
      record.add_retyped(static_cast<int32_t>(i));
    }
  }
  for (const auto& [position, seed] : entropy_seeds_) {
    (*record.mutable_entropy_seeds())[static_cast<int32_t>(position)] = seed;
  }
  return record;
}

absl::Status DrawPlan::Repeat(const ReservationRecord& first, const StopToken& stop) {
  if (!first.starts().empty()) return RepeatVersion1(first);
  std::vector<Slot> before;
  for (const ReservationRecord::Origin& origin : first.origins()) {
    TENSORAND_ASSIGN_OR_RETURN(State state, DecodeState(origin.state(), registry_));
    before.push_back({origin.device(), origin.index(), origin.current(), std::move(state)});
  }
  TENSORAND_RETURN_IF_ERROR(Begin(before));
  int runs_ended = 0;
  size_t run_start = 0;
  for (size_t i = 0; i < size(); ++i) {
    while (runs_ended < first.arithmetic_runs_size() &&
           i == run_start + first.arithmetic_runs(runs_ended)) {
      run_start += first.arithmetic_runs(runs_ended++);
    }
    const PlanOptions options{
        .op_seed = draws_[i].options.op_seed,
        .arithmetic = runs_ended % 2 == 0 ? Arithmetic::kPortable : Arithmetic::kHardware,
        .default_dtype = std::ranges::binary_search(first.retyped(), static_cast<int32_t>(i))};
    // The fingerprint cannot tell no dtype from the usual one, which are the same on most streams.
    if (options.default_dtype && !draws_[i].options.default_dtype) {
      return WithReason("REQUEST_ID_REUSED",
                        FieldError(absl::StatusCode::kAlreadyExists, "request_id",
                                   "was used for a draw in the stream's default dtype"));
    }
    State* const stored = StateOf(i);
    if (draws_[i].block != 0) {
      recipes_.push_back({.start = *stored});
      continue;
    }
    const std::optional<State>& own = draws_[i].own_state;
    TENSORAND_ASSIGN_OR_RETURN(Recipe recipe,
                               registry_.Plan(own ? *own : *stored, draws_[i].tensor, options));
    const auto entropy = first.entropy_seeds().find(static_cast<int32_t>(i));
    if (entropy != first.entropy_seeds().end()) recipe.start.seed = entropy->second;
    TENSORAND_RETURN_IF_ERROR(AtDraw(i, size(), admit_(i, recipe)));
    if (stored != nullptr && i + 1 < size()) {
      TENSORAND_RETURN_IF_ERROR(stop.Check());
      TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry_.FindStream(stored->stream));
      TENSORAND_ASSIGN_OR_RETURN(stored->position, stream->Advance(*stored, recipe, stop));
    }
    recipes_.push_back(std::move(recipe));
  }
  return absl::OkStatus();
}

absl::Status DrawPlan::RepeatVersion1(const ReservationRecord& first) {
  recipes_.clear();
  for (const ReservationRecord::Start& start : first.starts()) {
    const size_t position = recipes_.size();
    TENSORAND_ASSIGN_OR_RETURN(State state, DecodeState(start.state(), registry_));
    recipes_.push_back({std::move(state), draws_[position].tensor,
                        start.hardware_arithmetic() ? Arithmetic::kHardware : Arithmetic::kPortable,
                        start.op_seeded()});
    TENSORAND_RETURN_IF_ERROR(AtDraw(position, size(), admit_(position, recipes_.back())));
  }
  return absl::OkStatus();
}

}  // namespace tensorand::server
