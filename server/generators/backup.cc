#include "server/generators/backup.h"

#include <optional>
#include <utility>
#include <vector>

#include "kernels/dispatch/device_name.h"
#include "proto/translate.h"
#include "server/generators/keys.h"
#include "server/generators/skip_ahead.h"

namespace tensorand::server {
namespace {

constexpr absl::Duration kLongestImport = absl::Hours(1);
constexpr size_t kLongestForkId = 128;

absl::Status Export(const MeteredTransaction& records, const StateRecord& record, v1::State& out) {
  TENSORAND_ASSIGN_OR_RETURN(const State state, DecodeState(record, records.registry()));
  ToProto(state, out);
  return absl::OkStatus();
}

absl::Status ExportHead(MeteredTransaction& records, const NamespaceRecord& space,
                        v1::ExportNamespaceResponse& out) {
  v1::NamespaceEntry::Header& header = *out.add_entries()->mutable_header();
  header.set_format_version(kFormatVersion);
  header.set_forks_skip_ahead(space.forks_skip_ahead());
  if (space.has_initial_state()) {
    TENSORAND_RETURN_IF_ERROR(
        Export(records, space.initial_state(), *header.mutable_initial_state()));
  }
  TENSORAND_ASSIGN_OR_RETURN(
      const std::vector<Entry> generators,
      records.Scan(keys::Generator(space.incarnation(), ""), "", kMaxGenerators));
  for (const auto& [key, value] : generators) {
    TENSORAND_ASSIGN_OR_RETURN(const auto record,
                               MeteredTransaction::Decode<GeneratorRecord>(value));
    v1::NamespaceEntry::Generator& generator = *out.add_entries()->mutable_generator();
    generator.set_device(keys::DeviceOf(key));
    generator.set_current_index(record.current_index());
    generator.set_next_index(record.next_index());
  }
  return absl::OkStatus();
}

absl::Status ExportState(const MeteredTransaction& records, const Entry& stored,
                         v1::ExportNamespaceResponse& out) {
  TENSORAND_ASSIGN_OR_RETURN(const auto record,
                             MeteredTransaction::Decode<StateRecord>(stored.value));
  v1::NamespaceEntry::Slot& slot = *out.add_entries()->mutable_slot();
  slot.set_device(keys::DeviceOf(stored.key));
  slot.set_index(keys::IndexOfState(stored.key));
  slot.set_fork_id(record.fork_id());
  return Export(records, record, *slot.mutable_state());
}

// A living child goes with its state instead.
absl::Status ExportDroppedFork(const MeteredTransaction& /*records*/, const Entry& stored,
                               v1::ExportNamespaceResponse& out) {
  TENSORAND_ASSIGN_OR_RETURN(const auto record,
                             MeteredTransaction::Decode<ForkRecord>(stored.value));
  if (!record.dropped()) return absl::OkStatus();
  v1::NamespaceEntry::DroppedFork& fork = *out.add_entries()->mutable_dropped_fork();
  fork.set_device(keys::DeviceOf(stored.key));
  fork.set_fork_id(keys::IdOfFork(stored.key));
  return absl::OkStatus();
}

}  // namespace

absl::Status ExportNamespace(
    Generators& generators, const Caller& caller,
    absl::FunctionRef<absl::Status(const v1::ExportNamespaceResponse&)> send) {
  NamespaceRecord first;
  int64_t entries = 0;
  using Fill = absl::FunctionRef<absl::Status(MeteredTransaction&, v1::ExportNamespaceResponse&)>;
  const auto send_page = [&](Fill fill) -> absl::Status {
    v1::ExportNamespaceResponse page;
    TENSORAND_RETURN_IF_ERROR(caller.stop.Check());
    TENSORAND_RETURN_IF_ERROR(
        generators.Transact(caller, [&](MeteredTransaction& records) -> absl::Status {
          TENSORAND_ASSIGN_OR_RETURN(const std::optional<NamespaceTransaction> space,
                                     NamespaceTransaction::Find(records, caller.space));
          if (!space) return NoSuchNamespace(caller.space);
          const NamespaceRecord& now = space->record();
          if (entries == 0) first = now;
          if (now.incarnation() != first.incarnation() || now.revision() != first.revision()) {
            return absl::AbortedError("namespace: it changed during the export; try again");
          }
          return fill(records, page);
        }));
    entries += page.entries_size();
    return page.entries().empty() ? absl::OkStatus() : send(page);
  };
  const auto send_all = [&](const std::string& prefix, const auto& export_one) -> absl::Status {
    std::string from;
    for (bool more = true; more;) {
      TENSORAND_RETURN_IF_ERROR(send_page(
          [&](MeteredTransaction& records, v1::ExportNamespaceResponse& page) -> absl::Status {
            TENSORAND_ASSIGN_OR_RETURN(const auto stored, records.Scan(prefix, from, kLargestPage));
            more = stored.size() == kLargestPage;
            if (more) from = After(stored.back().key);
            for (const Entry& one : stored)
              TENSORAND_RETURN_IF_ERROR(export_one(records, one, page));
            return absl::OkStatus();
          }));
    }
    return absl::OkStatus();
  };

  TENSORAND_RETURN_IF_ERROR(
      send_page([&](MeteredTransaction& records, v1::ExportNamespaceResponse& page) {
        return ExportHead(records, first, page);
      }));
  TENSORAND_RETURN_IF_ERROR(send_all(keys::AllStates(first.incarnation()), ExportState));
  TENSORAND_RETURN_IF_ERROR(send_all(keys::AllForks(first.incarnation()), ExportDroppedFork));
  v1::ExportNamespaceResponse last;
  last.add_entries()->mutable_end()->set_entries(entries);
  return send(last);
}

NamespaceImport::NamespaceImport(Generators& generators, const Caller& caller, bool skip_ahead)
    : generators_(generators),
      caller_(caller),
      skip_ahead_(skip_ahead),
      digest_(skip_ahead ? "import, skipping ahead" : "import, replaying") {
  record_.set_owner(caller.owner);
}

// Brings the sweep of whatever was not installed forward. If this fails, it comes at its own time.
NamespaceImport::~NamespaceImport() {
  if (abandon_time_ == 0) return;
  const auto abandon = [this](MeteredTransaction& records) -> absl::Status {
    const std::string contents = keys::Contents(record_.incarnation());
    const std::string key = keys::Expiry(abandon_time_, contents);
    TENSORAND_ASSIGN_OR_RETURN(const auto scheduled, records.Get<ExpiryRecord>(key));
    if (!scheduled) return absl::OkStatus();
    TENSORAND_RETURN_IF_ERROR(records.Erase(key, caller_.owner));
    return records.ScheduleNow(contents, caller_.owner);
  };
  generators_.Transact(caller_, abandon).IgnoreError();
}

absl::Status NamespaceImport::Stage(absl::FunctionRef<absl::Status(MeteredTransaction&)> body) {
  if (abandon_time_ == 0) {
    int64_t abandon_time = 0;
    TENSORAND_RETURN_IF_ERROR(
        generators_.Transact(caller_, [&](MeteredTransaction& records) -> absl::Status {
          TENSORAND_ASSIGN_OR_RETURN(const uint64_t incarnation, records.NewIncarnation());
          record_.set_incarnation(incarnation);
          abandon_time = records.now() + absl::ToInt64Microseconds(2 * kLongestImport);
          records.Schedule(abandon_time, keys::Contents(incarnation), caller_.owner);
          return absl::OkStatus();
        }));
    abandon_time_ = abandon_time;
  }
  // The sweep does not take the namespace's lock, so this stops well before that may start.
  return generators_.Transact(caller_, [&](MeteredTransaction& records) -> absl::Status {
    if (records.now() >= abandon_time_ - absl::ToInt64Microseconds(kLongestImport)) {
      return FieldError(absl::StatusCode::kDeadlineExceeded, "entries", "an import is limited to ",
                        absl::FormatDuration(kLongestImport));
    }
    // A repair removes what is not yet installed, and may give its incarnation to another.
    const std::string key = keys::Expiry(abandon_time_, keys::Contents(record_.incarnation()));
    TENSORAND_ASSIGN_OR_RETURN(const auto scheduled, records.Get<ExpiryRecord>(key));
    if (scheduled) return body(records);
    return FieldError(absl::StatusCode::kAborted, "entries",
                      "the store was repaired during the import; try again");
  });
}

absl::Status NamespaceImport::Add(const v1::ImportNamespaceRequest& page) {
  return Stage([&](MeteredTransaction& records) {
    for (const v1::NamespaceEntry& entry : page.entries()) {
      if (const absl::Status added = Add(records, entry); !added.ok()) {
        return Prefixed(absl::StrCat("entries[", entries_, "]."), added);
      }
      digest_ = RequestLog::Fingerprint(caller_, digest_ + entry.SerializeAsString());
      ++entries_;
    }
    return absl::OkStatus();
  });
}

absl::Status NamespaceImport::Add(MeteredTransaction& records, const v1::NamespaceEntry& entry) {
  if (ended_ || entry.has_header() != (entries_ == 0)) {
    return InvalidField("entry", "an export has one header, first, and nothing after its end");
  }
  if (entry.has_header()) return Add(entry.header());
  if (entry.has_generator()) return Add(entry.generator());
  if (entry.has_slot()) return Add(records, entry.slot());
  if (entry.has_dropped_fork()) return Add(records, entry.dropped_fork());
  if (!entry.has_end()) return InvalidField("entry", "is empty, or from a newer release");
  ended_ = true;
  if (entry.end().entries() == entries_) return absl::OkStatus();
  return InvalidField("end", "the export had ", entry.end().entries(), " entries, not ", entries_);
}

absl::Status NamespaceImport::Add(const v1::NamespaceEntry::Header& header) {
  TENSORAND_RETURN_IF_ERROR(CheckFormatVersion(header.format_version()));
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("header", header));
  record_.set_forks_skip_ahead(skip_ahead_ || header.forks_skip_ahead());
  if (header.has_initial_state()) {
    TENSORAND_ASSIGN_OR_RETURN(*record_.mutable_initial_state(), Restore(header.initial_state()));
  }
  return absl::OkStatus();
}

absl::Status NamespaceImport::Add(const v1::NamespaceEntry::Generator& generator) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("generator", generator));
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName device, DeviceName::Parse(generator.device()));
  if (generator.next_index() < 1 || generator.next_index() > kMaxElements) {
    return InvalidField("next_index", "must be between 1 and ", kMaxElements);
  }
  const auto [pending, is_new] = pending_.try_emplace(device.ToString());
  if (!is_new) return InvalidField("device", pending->first, " has two generators");
  if (pending_.size() > kMaxGenerators) {
    return InvalidField("device", "a namespace is limited to ", kMaxGenerators, " generators");
  }
  pending->second.record.set_current_index(generator.current_index());
  pending->second.record.set_next_index(generator.next_index());
  return absl::OkStatus();
}

absl::Status NamespaceImport::Add(MeteredTransaction& records,
                                  const v1::NamespaceEntry::Slot& slot) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("slot", slot));
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(slot.device()));
  const std::string device = name.ToString();
  const auto pending = pending_.find(device);
  if (pending == pending_.end()) return InvalidField("device", device, " has no generator");
  GeneratorRecord& generator = pending->second.record;
  const std::string key = keys::State(record_.incarnation(), device, slot.index());
  TENSORAND_ASSIGN_OR_RETURN(const auto twin, records.Get<StateRecord>(key));
  if (twin || slot.index() < 0 || slot.index() >= generator.next_index()) {
    return InvalidField("index", slot.index(), " is given twice, or is not below next_index");
  }
  if (generator.states() >= records.rules().max_states) {
    return FieldError(absl::StatusCode::kResourceExhausted, "device", device, " is above the limit",
                      " of ", records.rules().max_states, " states (--max-states)");
  }

  TENSORAND_ASSIGN_OR_RETURN(StateRecord record, Restore(slot.state()));
  record.set_fork_id(slot.fork_id());
  generator.set_states(generator.states() + 1);
  pending->second.has_current |= slot.index() == generator.current_index();
  ++states_;
  TENSORAND_RETURN_IF_ERROR(records.Put(key, record, caller_.owner));
  if (slot.fork_id().empty()) return absl::OkStatus();
  ForkRecord fork;
  fork.set_index(slot.index());
  return AddFork(records, device, slot.fork_id(), fork);
}

absl::Status NamespaceImport::Add(MeteredTransaction& records,
                                  const v1::NamespaceEntry::DroppedFork& dropped) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("dropped_fork", dropped));
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName device, DeviceName::Parse(dropped.device()));
  if (dropped.fork_id().empty()) return InvalidField("fork_id", "is required");
  ForkRecord fork;
  fork.set_dropped(true);
  return AddFork(records, device.ToString(), dropped.fork_id(), fork);
}

absl::Status NamespaceImport::AddFork(MeteredTransaction& records, std::string_view device,
                                      std::string_view fork_id, const ForkRecord& fork) {
  if (fork_id.size() > kLongestForkId) return InvalidField("fork_id", "is too long");
  const std::string key = keys::Fork(record_.incarnation(), device, fork_id);
  TENSORAND_ASSIGN_OR_RETURN(const auto sibling, records.Get<ForkRecord>(key));
  if (sibling) return InvalidField("fork_id", Quoted(fork_id), " is given twice");
  return records.Put(key, fork, caller_.owner);
}

absl::StatusOr<StateRecord> NamespaceImport::Restore(const v1::State& exported) {
  const Registry& registry = generators_.registry();
  TENSORAND_ASSIGN_OR_RETURN(const State state, FromProto(exported, registry));
  StateRecord record = EncodeState(state);
  if (skip_ahead_ && SkipAhead(registry, record) == Skip::kUsedUp) ++used_up_states_;
  return record;
}

absl::StatusOr<int64_t> NamespaceImport::Finish() {
  if (!ended_) return InvalidField("entries", "the export is cut off after ", entries_, " entries");
  TENSORAND_RETURN_IF_ERROR(
      Stage([this](MeteredTransaction& records) { return Install(records); }));
  return states_;
}

absl::Status NamespaceImport::Install(MeteredTransaction& records) {
  TENSORAND_ASSIGN_OR_RETURN(std::optional<NamespaceTransaction> old,
                             NamespaceTransaction::Find(records, caller_.space));
  RequestLog log(records, caller_, digest_);
  TENSORAND_ASSIGN_OR_RETURN(const auto first, log.Recall(old ? old->record().incarnation() : 0));
  if (first) return absl::OkStatus();

  for (auto& [device, pending] : pending_) {
    if (!pending.has_current) {
      return InvalidField("current_index", device, " has no state ",
                          pending.record.current_index());
    }
    if (skip_ahead_) pending.record.set_next_index(pending.record.next_index() + kSkippedIndices);
    TENSORAND_RETURN_IF_ERROR(
        records.Put(keys::Generator(record_.incarnation(), device), pending.record, caller_.owner));
  }
  record_.set_generators(static_cast<int32_t>(pending_.size()));
  if (old) TENSORAND_RETURN_IF_ERROR(old->Delete());
  TENSORAND_RETURN_IF_ERROR(records.Erase(
      keys::Expiry(abandon_time_, keys::Contents(record_.incarnation())), caller_.owner));
  TENSORAND_RETURN_IF_ERROR(NamespaceTransaction::Adopt(records, caller_.space, record_).status());
  return log.Remember(0, "");
}

}  // namespace tensorand::server
