#include "server/generators/namespace_transaction.h"

#include <utility>

#include "kernels/base/entropy.h"
#include "kernels/dispatch/fork.h"
#include "server/generators/keys.h"

namespace tensorand::server {

std::string Stamp(uint64_t incarnation, int64_t index, uint64_t generation) {
  return absl::StrCat(incarnation, "/", index, "/", generation);
}

NamespaceTransaction::NamespaceTransaction(MeteredTransaction& records, std::string_view name,
                                           NamespaceRecord record)
    : records_(&records), name_(name), record_(std::move(record)) {}

absl::StatusOr<std::optional<NamespaceTransaction>> NamespaceTransaction::Find(
    MeteredTransaction& records, std::string_view name) {
  TENSORAND_ASSIGN_OR_RETURN(auto record, records.Get<NamespaceRecord>(keys::Namespace(name)));
  if (!record) return std::nullopt;
  NamespaceTransaction space(records, name, *std::move(record));
  const int64_t expire_time = space.record_.expire_time();
  if (expire_time == 0 || expire_time > records.now()) return space;
  TENSORAND_RETURN_IF_ERROR(space.Delete());
  return std::nullopt;
}

absl::StatusOr<NamespaceTransaction> NamespaceTransaction::FindOrCreate(MeteredTransaction& records,
                                                                        std::string_view name,
                                                                        std::string_view owner) {
  TENSORAND_ASSIGN_OR_RETURN(std::optional<NamespaceTransaction> found, Find(records, name));
  if (found) return *std::move(found);
  TENSORAND_ASSIGN_OR_RETURN(const uint64_t incarnation, records.NewIncarnation());
  NamespaceRecord record;
  record.set_incarnation(incarnation);
  record.set_owner(owner);
  return Adopt(records, name, std::move(record));
}

absl::StatusOr<NamespaceTransaction> NamespaceTransaction::Adopt(MeteredTransaction& records,
                                                                 std::string_view name,
                                                                 NamespaceRecord record) {
  records.CountNamespaces(record.owner(), 1);
  record.set_revision(records.now());
  NamespaceTransaction space(records, name, std::move(record));
  TENSORAND_RETURN_IF_ERROR(space.Revise());
  return space;
}

absl::Status NamespaceTransaction::Put(std::string_view key,
                                       const google::protobuf::MessageLite& record) {
  return records_->Put(key, record, record_.owner());
}

absl::Status NamespaceTransaction::Revise() {
  record_.set_revision(record_.revision() + 1);
  return Put(keys::Namespace(name_), record_);
}

absl::StatusOr<GeneratorRecord> NamespaceTransaction::Generator(std::string_view device) {
  const std::string key = keys::Generator(record_.incarnation(), device);
  TENSORAND_ASSIGN_OR_RETURN(auto found, records_->Get<GeneratorRecord>(key));
  if (found) return *std::move(found);

  if (record_.generators() >= kMaxGenerators) {
    return FieldError(absl::StatusCode::kResourceExhausted, "device",
                      "the namespace is at its limit of ", kMaxGenerators, " generators");
  }
  record_.set_generators(record_.generators() + 1);
  TENSORAND_RETURN_IF_ERROR(Revise());
  TENSORAND_RETURN_IF_ERROR(Put(keys::State(record_.incarnation(), device, 0),
                                record_.has_initial_state()
                                    ? record_.initial_state()
                                    : EncodeState({.seed = SystemEntropy()})));
  GeneratorRecord generator;
  generator.set_next_index(1);
  generator.set_states(1);
  TENSORAND_RETURN_IF_ERROR(Put(key, generator));
  return generator;
}

absl::StatusOr<Slot> NamespaceTransaction::Get(std::string_view device,
                                               std::optional<int64_t> index) {
  TENSORAND_ASSIGN_OR_RETURN(const GeneratorRecord generator, Generator(device));
  const int64_t chosen = index.value_or(generator.current_index());
  TENSORAND_ASSIGN_OR_RETURN(const auto record, records_->Get<StateRecord>(keys::State(
                                                    record_.incarnation(), device, chosen)));
  if (!record) {
    return FieldError(absl::StatusCode::kNotFound, "index", "the generator of ", device,
                      " has no state ", chosen);
  }
  return Decode(device, chosen, generator, *record);
}

absl::StatusOr<Slot> NamespaceTransaction::Decode(std::string_view device, int64_t index,
                                                  const GeneratorRecord& generator,
                                                  const StateRecord& record) const {
  TENSORAND_ASSIGN_OR_RETURN(State state, DecodeState(record, records_->registry()));
  return Slot{.device = std::string(device),
              .index = index,
              .current = index == generator.current_index(),
              .state = std::move(state),
              .fork_id = record.fork_id(),
              .generation = record.generation(),
              .claim = {record.claimed_until(), record.claimant()}};
}

absl::StatusOr<std::vector<Slot>> NamespaceTransaction::List(std::string_view device, int64_t from,
                                                             size_t limit) {
  TENSORAND_ASSIGN_OR_RETURN(const GeneratorRecord generator, Generator(device));
  TENSORAND_ASSIGN_OR_RETURN(
      const std::vector<Entry> entries,
      records_->Scan(keys::States(record_.incarnation(), device),
                     keys::State(record_.incarnation(), device, from), limit));
  std::vector<Slot> slots;
  for (const auto& [key, value] : entries) {
    TENSORAND_ASSIGN_OR_RETURN(const auto record, MeteredTransaction::Decode<StateRecord>(value));
    TENSORAND_ASSIGN_OR_RETURN(slots.emplace_back(),
                               Decode(device, keys::IndexOfState(key), generator, record));
  }
  return slots;
}

absl::Status NamespaceTransaction::Update(const Slot& slot) {
  StateRecord record = EncodeState(slot.state);
  record.set_fork_id(slot.fork_id);
  record.set_generation(slot.generation);
  record.set_claimed_until(slot.claim.until);
  record.set_claimant(slot.claim.claimant);
  return Put(keys::State(record_.incarnation(), slot.device, slot.index), record);
}

absl::Status NamespaceTransaction::Set(std::string_view device, std::optional<int64_t> index,
                                       const State& state) {
  TENSORAND_ASSIGN_OR_RETURN(Slot slot, Get(device, index));
  TENSORAND_RETURN_IF_ERROR(Revise());
  slot.state = state;
  slot.generation = record_.revision();
  slot.claim = {};
  return Update(slot);
}

absl::Status NamespaceTransaction::SeedAll(const State& state) {
  *record_.mutable_initial_state() = EncodeState(state);
  record_.mutable_initial_state()->set_generation(record_.revision() + 1);
  record_.set_forks_skip_ahead(false);
  TENSORAND_ASSIGN_OR_RETURN(
      const std::vector<Entry> generators,
      records_->Scan(keys::Generator(record_.incarnation(), ""), "", kMaxGenerators));
  for (const Entry& generator : generators) {
    TENSORAND_RETURN_IF_ERROR(Set(keys::DeviceOf(generator.key), std::nullopt, state));
  }
  return Revise();
}

absl::StatusOr<int64_t> NamespaceTransaction::Append(std::string_view device, const State& state,
                                                     std::string_view fork_id) {
  TENSORAND_ASSIGN_OR_RETURN(GeneratorRecord generator, Generator(device));
  if (generator.states() >= records_->rules().max_states) {
    return FieldError(absl::StatusCode::kResourceExhausted, "device", "the generator of ", device,
                      " is at its limit of ", records_->rules().max_states,
                      " states (--max-states)");
  }
  const int64_t index = generator.next_index();
  generator.set_next_index(index + 1);
  generator.set_states(generator.states() + 1);
  TENSORAND_RETURN_IF_ERROR(Put(keys::Generator(record_.incarnation(), device), generator));
  TENSORAND_RETURN_IF_ERROR(Revise());
  TENSORAND_RETURN_IF_ERROR(Update({.device = std::string(device),
                                    .index = index,
                                    .state = state,
                                    .fork_id = std::string(fork_id),
                                    .generation = static_cast<uint64_t>(record_.revision())}));
  return index;
}

absl::StatusOr<int64_t> NamespaceTransaction::Register(std::string_view device,
                                                       const State& state) {
  TENSORAND_ASSIGN_OR_RETURN(const int64_t index, Append(device, state, ""));
  TENSORAND_RETURN_IF_ERROR(Switch(device, index));
  return index;
}

absl::Status NamespaceTransaction::Switch(std::string_view device, int64_t index) {
  TENSORAND_RETURN_IF_ERROR(Get(device, index).status());
  TENSORAND_ASSIGN_OR_RETURN(GeneratorRecord generator, Generator(device));
  generator.set_current_index(index);
  TENSORAND_RETURN_IF_ERROR(Put(keys::Generator(record_.incarnation(), device), generator));
  return Revise();
}

absl::Status NamespaceTransaction::Drop(std::string_view device, int64_t index) {
  TENSORAND_ASSIGN_OR_RETURN(const Slot slot, Get(device, index));
  if (slot.current) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "index", index,
                      " is the current state of ", device, "; switch to another first");
  }
  const uint64_t incarnation = record_.incarnation();
  TENSORAND_RETURN_IF_ERROR(
      records_->Erase(keys::State(incarnation, device, index), record_.owner()));
  if (!slot.fork_id.empty()) {
    ForkRecord fork;
    fork.set_index(index);
    fork.set_dropped(true);
    TENSORAND_RETURN_IF_ERROR(Put(keys::Fork(incarnation, device, slot.fork_id), fork));
  }
  TENSORAND_ASSIGN_OR_RETURN(GeneratorRecord generator, Generator(device));
  generator.set_states(generator.states() - 1);
  TENSORAND_RETURN_IF_ERROR(Put(keys::Generator(incarnation, device), generator));
  return Revise();
}

absl::StatusOr<int64_t> NamespaceTransaction::Fork(std::string_view device,
                                                   std::optional<int64_t> parent,
                                                   std::string_view label, bool restart) {
  TENSORAND_ASSIGN_OR_RETURN(const Slot origin, Get(device, parent));
  TENSORAND_ASSIGN_OR_RETURN(State child,
                             tensorand::Fork(records_->registry(), origin.state, label));
  const std::string fork_id = absl::StrCat(ToString(child.stream), "/", child.seed);
  const std::string key = keys::Fork(record_.incarnation(), device, fork_id);
  TENSORAND_ASSIGN_OR_RETURN(const auto existing, records_->Get<ForkRecord>(key));
  if (existing && !existing->dropped()) {
    if (restart) TENSORAND_RETURN_IF_ERROR(Set(device, existing->index(), child));
    return existing->index();
  }
  if (existing && !restart) {
    return WithReason("FORK_DROPPED",
                      FieldError(absl::StatusCode::kFailedPrecondition, "label", "the child ",
                                 Quoted(label), " was dropped, and a new one would repeat its ",
                                 "draws; use another label, or ask for that with restart"));
  }

  if (record_.forks_skip_ahead() && !restart) {
    TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, records_->registry().FindStream(child.stream));
    TENSORAND_ASSIGN_OR_RETURN(child.position, stream->SkipAhead(child.position));
  }
  TENSORAND_ASSIGN_OR_RETURN(const int64_t index, Append(device, child, fork_id));
  ForkRecord record;
  record.set_index(index);
  TENSORAND_RETURN_IF_ERROR(Put(key, record));
  return index;
}

absl::Status NamespaceTransaction::ExpireAt(int64_t time) {
  const std::string key = keys::Namespace(name_);
  if (record_.expire_time() != 0) {
    TENSORAND_RETURN_IF_ERROR(
        records_->Erase(keys::Expiry(record_.expire_time(), key), record_.owner()));
  }
  if (time != 0) records_->Schedule(time, key, record_.owner());
  record_.set_expire_time(time);
  return Revise();
}

absl::Status NamespaceTransaction::Delete() {
  TENSORAND_RETURN_IF_ERROR(ExpireAt(0));
  TENSORAND_RETURN_IF_ERROR(records_->Erase(keys::Namespace(name_), record_.owner()));
  records_->CountNamespaces(record_.owner(), -1);
  records_->Schedule(0, keys::Contents(record_.incarnation()), record_.owner());
  return records_->ScheduleNow(keys::AllRequests(name_), record_.owner());
}

}  // namespace tensorand::server
