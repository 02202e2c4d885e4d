#include "server/generators/repair.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kernels/base/entropy.h"
#include "server/generators/generators.h"
#include "server/generators/keys.h"
#include "server/generators/skip_ahead.h"

namespace tensorand::server {
namespace {

// Of records in one transaction. PostgreSQL ends one that is too long, on every attempt.
constexpr size_t kPage = 512;

std::string PlaceOf(std::string_view space, std::string_view device, int64_t index) {
  return absl::StrCat("namespace ", Quoted(space), ", device ", device, ", index ", index);
}

// The counts, the sweep's queue and the records of living forks all follow from the rest, so they
// are erased and worked out again.
class Repair {
 public:
  Repair(Store& store, const Registry& registry) : generators_(store, registry, {}) {}

  absl::StatusOr<RepairReport> Run() {
    for (const char* derived : {"c", "u", "x"}) {
      TENSORAND_RETURN_IF_ERROR(ForEach(derived, [](Transaction& raw, auto&, const Entry& entry) {
        raw.Erase(entry.key);
        return absl::OkStatus();
      }));
    }
    TENSORAND_RETURN_IF_ERROR(ForEach("n", std::bind_front(&Repair::OnNamespace, this)));
    TENSORAND_RETURN_IF_ERROR(ForEach("d", std::bind_front(&Repair::OnContent, this)));
    TENSORAND_RETURN_IF_ERROR(ForEach("r", std::bind_front(&Repair::OnRequest, this)));
    TENSORAND_RETURN_IF_ERROR(FinishGenerators());
    TENSORAND_RETURN_IF_ERROR(ForEach("n", std::bind_front(&Repair::FinishNamespace, this)));
    return report_;
  }

 private:
  struct Survivor {
    std::string name;
    std::string owner;
    int32_t generators = 0;
  };

  struct Generator {
    GeneratorRecord record;
    int64_t states = 0;
    int64_t last_index = 0;
    bool has_current = false;
  };
  using GeneratorName = std::pair<uint64_t, std::string>;  // an incarnation and a device

  using Visit = absl::FunctionRef<absl::Status(Transaction&, MeteredTransaction&, const Entry&)>;

  absl::Status Transact(absl::FunctionRef<absl::Status(Transaction&, MeteredTransaction&)> body) {
    return generators_.store().Transact(kNoPartition, [&](Transaction& raw) {
      return generators_.Meter(raw, [&](MeteredTransaction& records) {
        records.WaiveQuotas();
        return body(raw, records);
      });
    });
  }

  absl::Status ForEach(const std::string& prefix, Visit visit) {
    std::string from;
    for (bool more = true; more;) {
      const auto page = [&](Transaction& raw, MeteredTransaction& records) -> absl::Status {
        TENSORAND_ASSIGN_OR_RETURN(const auto entries, records.Scan(prefix, from, kPage));
        more = entries.size() == kPage;
        if (more) from = After(entries.back().key);
        for (const Entry& entry : entries) TENSORAND_RETURN_IF_ERROR(visit(raw, records, entry));
        return absl::OkStatus();
      };
      TENSORAND_RETURN_IF_ERROR(Transact(page));
    }
    return absl::OkStatus();
  }

  absl::Status OnNamespace(Transaction& /*raw*/, MeteredTransaction& records, const Entry& entry) {
    TENSORAND_ASSIGN_OR_RETURN(const auto record,
                               MeteredTransaction::Decode<NamespaceRecord>(entry.value));
    survivors_[record.incarnation()] = {std::string(keys::NameOfNamespace(entry.key)),
                                        record.owner()};
    records.Recount(entry, record.owner());
    records.CountNamespaces(record.owner(), 1);
    if (record.expire_time() != 0)
      records.Schedule(record.expire_time(), entry.key, record.owner());
    ++report_.namespaces;
    return records.RecountIncarnation(record.incarnation());
  }

  // In the order of their keys: forks, generators, states.
  absl::Status OnContent(Transaction& raw, MeteredTransaction& records, const Entry& entry) {
    const uint64_t incarnation = keys::IncarnationOf(entry.key);
    const auto found = survivors_.find(incarnation);
    if (found == survivors_.end()) {
      raw.Erase(entry.key);
      return absl::OkStatus();
    }
    const Survivor& space = found->second;
    if (entry.key.starts_with(keys::AllForks(incarnation))) {
      const auto fork = MeteredTransaction::Decode<ForkRecord>(entry.value);
      fork.ok() && fork->dropped() ? records.Recount(entry, space.owner) : raw.Erase(entry.key);
      return absl::OkStatus();
    }
    const std::string device(keys::DeviceOf(entry.key));
    Generator& generator = found_generators_[{incarnation, device}];
    records.Recount(entry, space.owner);
    if (!entry.key.starts_with(keys::AllStates(incarnation))) {
      TENSORAND_ASSIGN_OR_RETURN(generator.record,
                                 MeteredTransaction::Decode<GeneratorRecord>(entry.value));
      return absl::OkStatus();
    }
    TENSORAND_ASSIGN_OR_RETURN(auto state, MeteredTransaction::Decode<StateRecord>(entry.value));
    const int64_t index = keys::IndexOfState(entry.key);
    if (Move(state, PlaceOf(space.name, device, index))) ++report_.moved_states;
    TENSORAND_RETURN_IF_ERROR(records.Put(entry.key, state, space.owner));
    ++generator.states;
    generator.last_index = index;
    generator.has_current |= index == generator.record.current_index();
    if (state.fork_id().empty()) return absl::OkStatus();
    ForkRecord fork;
    fork.set_index(index);
    return records.Put(keys::Fork(incarnation, device, state.fork_id()), fork, space.owner);
  }

  absl::Status OnRequest(Transaction& raw, MeteredTransaction& records, const Entry& entry) {
    TENSORAND_ASSIGN_OR_RETURN(const auto id,
                               MeteredTransaction::Decode<RequestRecord>(entry.value));
    const auto space = survivors_.find(id.incarnation());
    if (id.incarnation() != 0 &&
        (space == survivors_.end() || space->second.name != keys::NameOfNamespace(entry.key))) {
      raw.Erase(entry.key);
      return absl::OkStatus();
    }
    records.Recount(entry, id.owner());
    records.Schedule(id.expire_time(), entry.key, id.owner());
    return absl::OkStatus();
  }

  absl::Status FinishGenerators() {
    for (auto next = found_generators_.begin(); next != found_generators_.end();) {
      const auto page = [&](Transaction& /*raw*/, MeteredTransaction& records) -> absl::Status {
        for (size_t i = 0; i < kPage && next != found_generators_.end(); ++i, ++next) {
          TENSORAND_RETURN_IF_ERROR(FinishGenerator(records, next->first, next->second));
        }
        return absl::OkStatus();
      };
      TENSORAND_RETURN_IF_ERROR(Transact(page));
    }
    return absl::OkStatus();
  }

  absl::Status FinishGenerator(MeteredTransaction& records, const GeneratorName& name,
                               Generator& generator) {
    const auto& [incarnation, device] = name;
    Survivor& space = survivors_[incarnation];
    ++space.generators;
    GeneratorRecord& record = generator.record;
    const int64_t current = record.current_index();
    if (!generator.has_current) {
      report_.lost.push_back(PlaceOf(space.name, device, current));
      ++generator.states;
      TENSORAND_RETURN_IF_ERROR(records.Put(keys::State(incarnation, device, current),
                                            EncodeState({.seed = SystemEntropy()}), space.owner));
    }
    record.set_states(generator.states);
    record.set_next_index(std::max({record.next_index(), generator.last_index + 1, current + 1}) +
                          kSkippedIndices);
    return records.Put(keys::Generator(incarnation, device), record, space.owner);
  }

  absl::Status FinishNamespace(Transaction& /*raw*/, MeteredTransaction& records,
                               const Entry& entry) {
    TENSORAND_ASSIGN_OR_RETURN(auto space,
                               MeteredTransaction::Decode<NamespaceRecord>(entry.value));
    const Survivor& survivor = survivors_[space.incarnation()];
    if (space.has_initial_state()) {
      Move(*space.mutable_initial_state(),
           absl::StrCat("namespace ", Quoted(survivor.name), ", devices not yet used"));
    }
    space.set_generators(survivor.generators);
    space.set_forks_skip_ahead(true);
    // Clients may have seen revisions that the store has lost.
    space.set_revision(std::max(space.revision() + 1, records.now()));
    return records.Put(entry.key, space, space.owner());
  }

  // Returns whether the state had room to skip. If not, it is reported.
  bool Move(StateRecord& state, std::string place) {
    const Skip skip = SkipAhead(generators_.registry(), state);
    if (skip == Skip::kMoved) return true;
    (skip == Skip::kUsedUp ? report_.used_up : report_.reseeded).push_back(std::move(place));
    return false;
  }

  Generators generators_;
  std::map<uint64_t, Survivor> survivors_;  // by incarnation
  std::map<GeneratorName, Generator> found_generators_;
  RepairReport report_;
};

}  // namespace

absl::StatusOr<RepairReport> RepairBySkippingAhead(Store& store, const Registry& registry) {
  return Repair(store, registry).Run();
}

std::string ToString(const RepairReport& report) {
  std::string text = absl::StrCat("namespaces kept: ", report.namespaces,
                                  "\nstates moved ahead: ", report.moved_states, "\n");
  const auto list = [&](std::string_view heading, const std::vector<std::string>& places) {
    absl::StrAppend(&text, heading, ": ", places.size(), "\n");
    for (const std::string& place : places) absl::StrAppend(&text, "  ", place, "\n");
  };
  list("current states that were lost, and now start from entropy", report.lost);
  list("states too near their end to skip, which refuse draws until seeded or set", report.used_up);
  if (!report.reseeded.empty()) {
    list("states of a newer release's streams, which now start from entropy", report.reseeded);
  }
  return text;
}

}  // namespace tensorand::server
