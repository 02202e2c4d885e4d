#include "server/generators/reserver.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "proto/translate.h"
#include "server/generators/keys.h"

namespace tensorand::server {
namespace {

// A sequential stream takes some tens of microseconds for this many; more would hold up the store.
constexpr uint64_t kWordsInTransaction = uint64_t{1} << 16;

// All that identifies a reservation, with lengths so that no two lists of draws read alike.
std::string Arguments(std::span<const ReservationRequest> draws) {
  std::string arguments = "reserve";
  const auto append = [&](std::string_view part) {
    absl::StrAppend(&arguments, part.size(), ":", part);
  };
  const auto text = [](std::optional<int64_t> number) {
    return number ? absl::StrCat(*number) : "";
  };
  v1::TensorSpec tensor;
  for (const ReservationRequest& draw : draws) {
    tensor.Clear();
    ToProto(draw.tensor, tensor);
    append(tensor.SerializeAsString());
    append(draw.own_state ? Ledger::Encode(*draw.own_state).SerializeAsString()
                          : draw.generator.ToString());
    append(text(draw.index));
    append(text(draw.options.op_seed));
  }
  return arguments;
}

}  // namespace

// One call's progress. Usually one transaction does it all. A long sequential draw takes two:
// one reads the states, and one stores the result if they are still the same.
class Reserver::Reservation {
 public:
  Reservation(Reserver& reserver, const Caller& caller, std::span<const ReservationRequest> draws,
              Admit admit)
      : generators_(reserver.generators_),
        claims_(reserver.claims_),
        caller_(caller),
        draws_(draws),
        admit_(admit) {}

  absl::StatusOr<std::vector<Recipe>> Run() {
    if (std::ranges::all_of(
            draws_, [](const ReservationRequest& draw) { return draw.own_state.has_value(); })) {
      TENSORAND_RETURN_IF_ERROR(Advance(/*briefly=*/false));
      return std::move(recipes_);
    }
    if (!caller_.request_id.empty()) {
      fingerprint_ = RequestLog::Fingerprint(caller_, Arguments(draws_));
    }
    TENSORAND_RETURN_IF_ERROR(Transact());
    while (!done_) {
      const std::vector<std::string> claimed = claim_names_;
      TENSORAND_RETURN_IF_ERROR(claims_.Take(claimed, caller_.stop));
      const absl::Cleanup release = [&] { claims_.Release(claimed); };
      has_claim_ = true;
      TENSORAND_RETURN_IF_ERROR(Transact());
      if (done_) break;
      TENSORAND_RETURN_IF_ERROR(Advance(/*briefly=*/false));
      TENSORAND_RETURN_IF_ERROR(Transact());
    }
    return std::move(recipes_);
  }

 private:
  absl::Status Transact() {
    return generators_.Within(caller_, [this](Ledger& ledger, Space& space) -> absl::Status {
      RequestLog log(ledger, caller_, fingerprint_);
      const uint64_t incarnation = space.record().incarnation();
      TENSORAND_ASSIGN_OR_RETURN(const auto first, log.Recall(incarnation));
      if (first) return Repeat(ledger, *first);

      const std::vector<Slot> earlier = std::move(before_);
      const std::vector<size_t> earlier_choice = std::move(slot_of_draw_);
      TENSORAND_RETURN_IF_ERROR(Read(space));
      advanced_ = advanced_ && before_ == earlier && slot_of_draw_ == earlier_choice;
      if (!advanced_ && (has_claim_ || !claims_.AnyTaken(claim_names_))) {
        TENSORAND_RETURN_IF_ERROR(Advance(/*briefly=*/true));
      }
      if (!advanced_) return absl::OkStatus();

      for (size_t i = 0; i < after_.size(); ++i) {
        if (after_[i] != before_[i]) TENSORAND_RETURN_IF_ERROR(space.Advance(after_[i]));
      }
      done_ = true;
      return caller_.request_id.empty() ? absl::OkStatus() : log.Remember(incarnation, Result());
    });
  }

  // Reads each state once, however many draws name it and however they do.
  absl::Status Read(Space& space) {
    before_.clear();
    slot_of_draw_.assign(draws_.size(), 0);
    claim_names_.clear();
    std::map<std::pair<std::string, std::optional<int64_t>>, size_t> known;
    for (size_t i = 0; i < draws_.size(); ++i) {
      if (draws_[i].own_state) continue;
      const std::pair name(draws_[i].generator.ToString(), draws_[i].index);
      if (!known.contains(name)) {
        absl::StatusOr<Slot> slot = space.Get(name.first, name.second);
        if (!slot.ok()) return AtDraw(i, draws_.size(), slot.status());
        known[{slot->device, slot->index}] = before_.size();
        if (slot->current) known[{slot->device, std::nullopt}] = before_.size();
        claim_names_.push_back(
            keys::State(space.record().incarnation(), slot->device, slot->index));
        before_.push_back(*std::move(slot));
      }
      slot_of_draw_[i] = known[name];
    }
    return absl::OkStatus();
  }

  // Works out recipes_ and after_ from before_. If `briefly`, gives up on a long sequential draw.
  absl::Status Advance(bool briefly) {
    after_ = before_;
    recipes_.clear();
    recipes_.reserve(draws_.size());
    words_ = stepped_words_ = 0;
    for (size_t i = 0; i < draws_.size(); ++i) {
      const absl::StatusOr<bool> advanced = AdvanceOne(i, briefly);
      if (!advanced.ok()) return AtDraw(i, draws_.size(), advanced.status());
      if (!*advanced) return absl::OkStatus();
    }
    advanced_ = true;
    return absl::OkStatus();
  }

  absl::StatusOr<bool> AdvanceOne(size_t position, bool briefly) {
    const ReservationRequest& draw = draws_[position];
    const Registry& registry = generators_.registry();
    const State& state = draw.own_state ? *draw.own_state : after_[slot_of_draw_[position]].state;
    TENSORAND_ASSIGN_OR_RETURN(Recipe planned, registry.Plan(state, draw.tensor, draw.options));
    const Recipe& recipe = recipes_.emplace_back(std::move(planned));
    TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry.FindStream(state.stream));
    const uint64_t words = stream->CostOf(recipe).sequential_words;
    TENSORAND_RETURN_IF_ERROR(CheckSequentialWords(words, generators_.rules()));
    TENSORAND_RETURN_IF_ERROR(CheckSequentialWords(words_ += words, generators_.rules()));
    TENSORAND_RETURN_IF_ERROR(admit_(position, recipe));
    if (draw.own_state) return true;

    if (!recipe.op_seeded) stepped_words_ += words;
    if (briefly && stepped_words_ > kWordsInTransaction) return false;
    TENSORAND_ASSIGN_OR_RETURN(after_[slot_of_draw_[position]].state.position,
                               stream->Advance(state, recipe, caller_.stop));
    return true;
  }

  std::string Result() const {
    ReservationRecord record;
    for (const Recipe& recipe : recipes_) {
      ReservationRecord::Start& start = *record.add_starts();
      *start.mutable_state() = Ledger::Encode(recipe.start);
      start.set_hardware_arithmetic(recipe.arithmetic == Arithmetic::kHardware);
      start.set_op_seeded(recipe.op_seeded);
    }
    return record.SerializeAsString();
  }

  absl::Status Repeat(const Ledger& ledger, std::string_view result) {
    TENSORAND_ASSIGN_OR_RETURN(const auto record, Ledger::Decode<ReservationRecord>(result));
    recipes_.clear();
    for (const ReservationRecord::Start& start : record.starts()) {
      const size_t position = recipes_.size();
      TENSORAND_ASSIGN_OR_RETURN(State state, ledger.Decode(start.state()));
      recipes_.push_back(
          {std::move(state), draws_[position].tensor,
           start.hardware_arithmetic() ? Arithmetic::kHardware : Arithmetic::kPortable,
           start.op_seeded()});
      TENSORAND_RETURN_IF_ERROR(AtDraw(position, draws_.size(), admit_(position, recipes_.back())));
    }
    done_ = true;
    return absl::OkStatus();
  }

  Generators& generators_;
  Claims& claims_;
  const Caller& caller_;
  std::span<const ReservationRequest> draws_;
  Admit admit_;
  std::string fingerprint_;

  std::vector<Slot> before_;
  std::vector<Slot> after_;
  std::vector<std::string> claim_names_;
  std::vector<size_t> slot_of_draw_;
  std::vector<Recipe> recipes_;
  uint64_t words_ = 0;          // that expanding the draws so far would step through
  uint64_t stepped_words_ = 0;  // that advancing their states does
  bool has_claim_ = false;
  bool advanced_ = false;  // recipes_ and after_ follow from before_
  bool done_ = false;
};

absl::StatusOr<std::vector<Recipe>> Reserver::Reserve(const Caller& caller,
                                                      std::span<const ReservationRequest> draws,
                                                      Admit admit) {
  return Reservation(*this, caller, draws, admit).Run();
}

absl::Status CheckSequentialWords(uint64_t words, const StateRules& rules) {
  if (words <= rules.max_sequential_words) return absl::OkStatus();
  return InvalidField("shape", "a sequential stream would step through ", words,
                      " words, above the limit of ", rules.max_sequential_words,
                      " for one call (--max-sequential-words)");
}

absl::Status AtDraw(size_t position, size_t draws, const absl::Status& status) {
  if (status.ok() || draws == 1) return status;
  return Prefixed(absl::StrCat("draws[", position, "]."), status);
}

}  // namespace tensorand::server
