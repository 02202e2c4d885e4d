#include "server/generators/repair.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kernels/base/entropy.h"
#include "server/generators/generators.h"
#include "server/generators/keys.h"

namespace tensorand::server {
namespace {

// The counts, the sweep's queue and the records of forks all follow from the rest, so they are
// erased and worked out again.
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
    TENSORAND_RETURN_IF_ERROR(ForEach("n", std::bind_front(&Repair::Finish, this)));
    return report_;
  }

 private:
  struct Generator {
    GeneratorRecord record;
    std::set<int64_t> indices;
  };

  struct Survivor {
    std::string name;
    std::string owner;
    std::map<std::string, Generator, std::less<>> generators;
  };

  using Visit = absl::FunctionRef<absl::Status(Transaction&, MeteredTransaction&, const Entry&)>;

  absl::Status ForEach(const std::string& prefix, Visit visit) {
    constexpr size_t kPage = 512;
    std::string from;
    for (bool more = true; more;) {
      const auto page = [&](Transaction& raw) {
        return generators_.Meter(raw, [&](MeteredTransaction& records) -> absl::Status {
          records.WaiveQuotas();
          TENSORAND_ASSIGN_OR_RETURN(const auto entries, records.Scan(prefix, from, kPage));
          more = entries.size() == kPage;
          if (more) from = After(entries.back().key);
          for (const Entry& entry : entries) TENSORAND_RETURN_IF_ERROR(visit(raw, records, entry));
          return absl::OkStatus();
        });
      };
      TENSORAND_RETURN_IF_ERROR(generators_.store().Transact(kNoPartition, page));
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
    if (found == survivors_.end() || entry.key.starts_with(keys::AllForks(incarnation))) {
      raw.Erase(entry.key);
      return absl::OkStatus();
    }
    Survivor& space = found->second;
    const std::string device(keys::DeviceOf(entry.key));
    Generator& generator = space.generators[device];
    records.Recount(entry, space.owner);
    if (!entry.key.starts_with(keys::AllStates(incarnation))) {
      TENSORAND_ASSIGN_OR_RETURN(generator.record,
                                 MeteredTransaction::Decode<GeneratorRecord>(entry.value));
      return absl::OkStatus();
    }
    TENSORAND_ASSIGN_OR_RETURN(auto state, MeteredTransaction::Decode<StateRecord>(entry.value));
    TENSORAND_RETURN_IF_ERROR(SkipAhead(state));
    TENSORAND_RETURN_IF_ERROR(records.Put(entry.key, state, space.owner));
    ++report_.states;
    generator.indices.insert(keys::IndexOfState(entry.key));
    if (state.fork_id().empty()) return absl::OkStatus();
    ForkRecord fork;
    fork.set_index(keys::IndexOfState(entry.key));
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

  absl::Status Finish(Transaction& /*raw*/, MeteredTransaction& records, const Entry& entry) {
    TENSORAND_ASSIGN_OR_RETURN(auto space,
                               MeteredTransaction::Decode<NamespaceRecord>(entry.value));
    if (space.has_initial_state())
      TENSORAND_RETURN_IF_ERROR(SkipAhead(*space.mutable_initial_state()));
    auto& generators = survivors_[space.incarnation()].generators;
    for (auto& [device, generator] : generators) {
      GeneratorRecord& record = generator.record;
      if (generator.indices.insert(record.current_index()).second) {
        ++report_.replaced_states;
        TENSORAND_RETURN_IF_ERROR(
            records.Put(keys::State(space.incarnation(), device, record.current_index()),
                        EncodeState({.seed = SystemEntropy()}), space.owner()));
      }
      record.set_states(std::ssize(generator.indices));
      record.set_next_index(std::max(record.next_index(), *generator.indices.rbegin() + 1) +
                            kSkippedIndices);
      TENSORAND_RETURN_IF_ERROR(
          records.Put(keys::Generator(space.incarnation(), device), record, space.owner()));
    }
    space.set_generators(static_cast<int32_t>(generators.size()));
    space.set_forks_skip_ahead(true);
    space.set_revision(space.revision() + 1);
    return records.Put(entry.key, space, space.owner());
  }

  absl::Status SkipAhead(StateRecord& record) const {
    const Registry& registry = generators_.registry();
    TENSORAND_ASSIGN_OR_RETURN(const State state, DecodeState(record, registry));
    TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry.FindStream(state.stream));
    TENSORAND_ASSIGN_OR_RETURN(const Position position, stream->SkipAhead(state.position));
    record.set_offset(position.offset);
    record.set_engine(position.engine);
    record.clear_claimed_until();
    record.clear_claimant();
    return absl::OkStatus();
  }

  Generators generators_;
  std::map<uint64_t, Survivor> survivors_;  // by incarnation
  RepairReport report_;
};

}  // namespace

absl::StatusOr<RepairReport> RepairBySkippingAhead(Store& store, const Registry& registry) {
  return Repair(store, registry).Run();
}

}  // namespace tensorand::server
