#include "server/generators/reserver.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kernels/base/entropy.h"
#include "server/generators/keys.h"

namespace tensorand::server {
namespace {

using Clock = std::chrono::steady_clock;

// A replica that dies with a claim holds its states up for this long.
constexpr int64_t kClaimMicroseconds = 3'000'000;
constexpr std::chrono::seconds kBetweenRenewals{1};
constexpr std::chrono::milliseconds kBetweenLooks{10};

bool SameButForClaims(const Slot& a, const Slot& b) {
  return a.device == b.device && a.index == b.index && a.current == b.current &&
         a.generation == b.generation && a.state == b.state;
}

// One call's progress. Usually one transaction does it all. Heavy work takes two: one reads the
// states, and one stores the result if they are still the same. If they are not, another replica is
// drawing from them, and the next attempt claims them so that it is not spoilt again.
class Reservation {
 public:
  Reservation(Generators& generators, StateLocks& locks, const Caller& caller, DrawPlan& plan)
      : generators_(generators), locks_(locks), caller_(caller), plan_(plan) {
    if (!caller.request_id.empty())
      fingerprint_ = RequestLog::Fingerprint(caller, plan.Arguments());
  }

  absl::StatusOr<Reserved> Run() {
    TENSORAND_RETURN_IF_ERROR(Transact());
    while (!done_) TENSORAND_RETURN_IF_ERROR(RunInTurn());
    if (first_) {
      if (plan_.size() > 1) TENSORAND_RETURN_IF_ERROR(caller_.TakeCore());
      TENSORAND_RETURN_IF_ERROR(plan_.Repeat(*first_, caller_.stop));
    }
    return Reserved{plan_.TakeRecipes(), std::move(stamp_)};
  }

 private:
  absl::Status RunInTurn() {
    const std::vector<std::string> locked = lock_names_;
    TENSORAND_RETURN_IF_ERROR(locks_.Take(locked, caller_.stop));
    const absl::Cleanup release = [&] { locks_.Release(locked); };
    has_locks_ = true;
    while (!done_ && lock_names_ == locked) {
      absl::Status status = Transact();
      if (status.ok() && !done_) status = claimed_by_other_ ? Pause() : WorkOutside();
      if (status.ok()) continue;
      if (claimant_ != 0) ChangeClaims(/*keep=*/false).IgnoreError();
      return status;
    }
    return absl::OkStatus();
  }

  absl::Status Pause() {
    Contend();
    std::this_thread::sleep_for(kBetweenLooks);
    return caller_.stop.Check();
  }

  void Contend() {
    if (claimant_ == 0) claimant_ = SystemEntropy() | 1U;
  }

  absl::Status WorkOutside() {
    Clock::time_point renewal = Clock::now() + kBetweenRenewals;
    const StopToken renewing([&]() -> absl::Status {
      if (claimant_ == 0 || Clock::now() < renewal) return caller_.stop.Check();
      TENSORAND_RETURN_IF_ERROR(ChangeClaims(/*keep=*/true));
      renewal = Clock::now() + kBetweenRenewals;
      return caller_.TakeCore();
    });
    TENSORAND_RETURN_IF_ERROR(caller_.TakeCore());
    return Advance(/*lightly=*/false, renewing);
  }

  absl::Status Advance(bool lightly, const StopToken& stop) {
    TENSORAND_ASSIGN_OR_RETURN(advanced_, plan_.Advance(before_, lightly, stop));
    if (!advanced_ || caller_.request_id.empty()) return absl::OkStatus();
    ReservationRecord record = plan_.Record(before_);
    record.set_revision(revision_);
    result_ = record.SerializeAsString();
    return absl::OkStatus();
  }

  absl::Status Transact() {
    return generators_.Within(
        caller_, [this](MeteredTransaction& records, NamespaceTransaction& space) -> absl::Status {
          RequestLog log(records, caller_, fingerprint_);
          const uint64_t incarnation = space.record().incarnation();
          TENSORAND_ASSIGN_OR_RETURN(const auto first, log.Recall(incarnation));
          if (first) return Recall(space, *first);

          const std::vector<Slot> earlier = std::move(before_);
          TENSORAND_RETURN_IF_ERROR(Read(records, space));
          if (advanced_ && !std::ranges::equal(before_, earlier, SameButForClaims)) {
            advanced_ = false;
            Contend();
          }
          claimed_by_other_ = std::ranges::any_of(before_, [&](const Slot& slot) {
            return slot.claim.until > records.now() && slot.claim.claimant != claimant_;
          });
          if (claimed_by_other_ || (!has_locks_ && locks_.AnyTaken(lock_names_))) {
            return absl::OkStatus();
          }
          if (!advanced_) TENSORAND_RETURN_IF_ERROR(Advance(/*lightly=*/true, {}));
          if (!advanced_) return claimant_ == 0 ? absl::OkStatus() : ClaimAll(records, space);
          TENSORAND_RETURN_IF_ERROR(StoreAll(space));
          done_ = true;
          return log.Remember(incarnation, result_);
        });
  }

  // Reads each state once, however the draws name it.
  absl::Status Read(MeteredTransaction& records, NamespaceTransaction& space) {
    const uint64_t incarnation = space.record().incarnation();
    Keys expected;
    for (const auto& [device, index, first_draw] : plan_.mentions()) {
      if (index) expected.push_back(keys::State(incarnation, device, *index));
    }
    TENSORAND_RETURN_IF_ERROR(records.Prefetch(expected));
    before_.clear();
    std::set<std::string> names;
    for (const auto& [device, index, first_draw] : plan_.mentions()) {
      absl::StatusOr<Slot> slot = space.Get(device, index);
      if (!slot.ok()) return AtDraw(first_draw, plan_.size(), slot.status());
      if (names.insert(keys::State(incarnation, device, slot->index)).second) {
        before_.push_back(*std::move(slot));
      }
    }
    lock_names_.assign(names.begin(), names.end());
    revision_ = space.record().revision();
    stamp_ = Stamp(incarnation, before_.front().index, before_.front().generation);
    return absl::OkStatus();
  }

  absl::Status ClaimAll(const MeteredTransaction& records, NamespaceTransaction& space) const {
    for (Slot slot : before_) {
      slot.claim = {records.now() + kClaimMicroseconds, claimant_};
      TENSORAND_RETURN_IF_ERROR(space.Update(slot));
    }
    return absl::OkStatus();
  }

  // Renews or gives up those that are still this call's.
  absl::Status ChangeClaims(bool keep) {
    const auto change = [&](MeteredTransaction& records) -> absl::Status {
      TENSORAND_ASSIGN_OR_RETURN(auto space, NamespaceTransaction::Find(records, caller_.space));
      for (size_t i = 0; space && i < before_.size(); ++i) {
        absl::StatusOr<Slot> slot = space->Get(before_[i].device, before_[i].index);
        if (!slot.ok() || slot->claim.claimant != claimant_) continue;
        slot->claim = keep ? Claim{records.now() + kClaimMicroseconds, claimant_} : Claim{};
        TENSORAND_RETURN_IF_ERROR(space->Update(*slot));
      }
      return absl::OkStatus();
    };
    return generators_.Transact(caller_, change);
  }

  absl::Status StoreAll(NamespaceTransaction& space) const {
    for (size_t i = 0; i < before_.size(); ++i) {
      Slot after = plan_.after()[i];
      after.claim = {};
      if (after != before_[i]) TENSORAND_RETURN_IF_ERROR(space.Update(after));
    }
    return absl::OkStatus();
  }

  // That the draws still name the states of the first call, and that none was seeded or set since.
  absl::Status CheckUnchanged(NamespaceTransaction& space, const ReservationRecord& first) const {
    if (first.origins().empty()) return absl::OkStatus();  // Version 1 did not store them.
    std::set<std::tuple<std::string_view, int64_t, uint64_t>> origins;
    for (const ReservationRecord::Origin& origin : first.origins()) {
      origins.emplace(origin.device(), origin.index(), origin.state().generation());
    }
    for (const auto& [device, index, first_draw] : plan_.mentions()) {
      const absl::StatusOr<Slot> now = space.Get(device, index);
      if (absl::IsNotFound(now.status())) continue;  // A dropped state gives nothing newer.
      TENSORAND_RETURN_IF_ERROR(now.status());
      if (!origins.contains({device, now->index, now->generation})) {
        return RequestLog::Stale(caller_);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Recall(NamespaceTransaction& space, std::string_view result) {
    TENSORAND_ASSIGN_OR_RETURN(ReservationRecord first,
                               MeteredTransaction::Decode<ReservationRecord>(result));
    if (caller_.MayHaveChangedSince(first.revision())) {
      TENSORAND_RETURN_IF_ERROR(CheckUnchanged(space, first));
    }
    if (!first.origins().empty()) {
      const ReservationRecord::Origin& origin = first.origins(0);
      stamp_ = Stamp(space.record().incarnation(), origin.index(), origin.state().generation());
    }
    for (const ReservationRecord::Origin& origin : first.origins()) {
      absl::StatusOr<Slot> now = space.Get(origin.device(), origin.index());
      if (absl::IsNotFound(now.status())) continue;
      TENSORAND_RETURN_IF_ERROR(now.status());
      if (claimant_ == 0 || now->claim.claimant != claimant_) continue;
      now->claim = {};
      TENSORAND_RETURN_IF_ERROR(space.Update(*now));
    }
    first_ = std::move(first);
    done_ = true;
    return absl::OkStatus();
  }

  Generators& generators_;
  StateLocks& locks_;
  const Caller& caller_;
  DrawPlan& plan_;
  std::string fingerprint_;

  std::vector<Slot> before_;
  int64_t revision_ = 0;  // of the namespace, when before_ was read
  std::string stamp_;
  std::vector<std::string> lock_names_;
  bool has_locks_ = false;
  uint64_t claimant_ = 0;  // 0 until another replica has got in the way
  bool claimed_by_other_ = false;
  bool advanced_ = false;  // the plan and result_ follow from before_
  std::string result_;
  std::optional<ReservationRecord> first_;  // if the call is a repeat
  bool done_ = false;
};

}  // namespace

absl::StatusOr<Reserved> Reserver::Reserve(const Caller& caller,
                                           std::span<const ReservationRequest> draws,
                                           AdmitDraw admit) {
  DrawPlan plan(draws, generators_.registry(), generators_.rules(), admit);
  if (!plan.mentions().empty()) return Reservation(generators_, locks_, caller, plan).Run();
  TENSORAND_RETURN_IF_ERROR(plan.Advance({}, /*lightly=*/false, caller.stop).status());
  return Reserved{plan.TakeRecipes()};
}

}  // namespace tensorand::server
