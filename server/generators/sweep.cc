#include "server/generators/sweep.h"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/generators/keys.h"

namespace tensorand::server {
namespace {

constexpr size_t kStep = 256;

// Nothing but the sweep touches a deleted namespace's contents, so they are a partition alone.
std::string PartitionOf(std::string_view target) {
  return std::string(target.starts_with('d') ? target : keys::NameOfNamespace(target));
}

// These two return whether they have finished.
absl::StatusOr<bool> RemoveContents(MeteredTransaction& records, const std::string& prefix,
                                    const ExpiryRecord& job) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> contents, records.Scan(prefix, "", kStep));
  for (const Entry& entry : contents) records.Erase(entry, job.owner());
  return contents.size() < kStep;
}

absl::StatusOr<bool> RemoveVoidIds(MeteredTransaction& records, const std::string& prefix,
                                   ExpiryRecord& job) {
  TENSORAND_ASSIGN_OR_RETURN(
      const auto successor,
      records.Get<NamespaceRecord>(keys::Namespace(keys::NameOfNamespace(prefix))));
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> ids,
                             records.Scan(prefix, job.resume_at(), kStep));
  Keys void_ids;
  Keys needed;
  for (const auto& [key, value] : ids) {
    TENSORAND_ASSIGN_OR_RETURN(const auto record, MeteredTransaction::Decode<RequestRecord>(value));
    job.set_resume_at(After(key));
    if (RequestLog::Holds(record, successor ? successor->incarnation() : 0)) continue;
    void_ids.push_back(key);
    needed.insert(needed.end(), {key, keys::Expiry(record.expire_time(), key)});
  }
  TENSORAND_RETURN_IF_ERROR(records.Prefetch(needed));
  for (const std::string& key : void_ids)
    TENSORAND_RETURN_IF_ERROR(RequestLog::Forget(records, key));
  return ids.size() < kStep;
}

// `key` was due when it was seen, but another replica or a client may have come between.
absl::Status Attend(MeteredTransaction& records, const std::string& key) {
  TENSORAND_ASSIGN_OR_RETURN(std::optional<ExpiryRecord> job, records.Get<ExpiryRecord>(key));
  if (!job || keys::TimeOfExpiry(key) > records.now()) return absl::OkStatus();
  const std::string target(keys::TargetOfExpiry(key));
  bool finished = true;
  if (target.starts_with('n')) {
    // Finding a namespace whose lifetime is over deletes it.
    TENSORAND_RETURN_IF_ERROR(
        NamespaceTransaction::Find(records, keys::NameOfNamespace(target)).status());
  } else if (target.starts_with('d')) {
    TENSORAND_ASSIGN_OR_RETURN(finished, RemoveContents(records, target, *job));
  } else if (target == keys::AllRequests(keys::NameOfNamespace(target))) {
    TENSORAND_ASSIGN_OR_RETURN(finished, RemoveVoidIds(records, target, *job));
  } else {
    TENSORAND_RETURN_IF_ERROR(records.Erase(target, job->owner()));
  }
  return finished ? records.Erase(key, job->owner()) : records.Put(key, *job, job->owner());
}

absl::Status AttendAll(MeteredTransaction& records, const Keys& due) {
  records.WaiveQuotas();
  for (const std::string& key : due) TENSORAND_RETURN_IF_ERROR(Attend(records, key));
  return absl::OkStatus();
}

// The first keys of the queue that are due, by partition.
absl::StatusOr<std::map<std::string, Keys>> FindDue(Generators& generators) {
  std::map<std::string, Keys> due;
  TENSORAND_RETURN_IF_ERROR(generators.Read([&](MeteredTransaction& records) -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> first, records.Scan("x", "", 1));
    if (first.empty() || keys::TimeOfExpiry(first[0].key) > records.now()) return absl::OkStatus();
    TENSORAND_ASSIGN_OR_RETURN(const std::vector<Entry> queue, records.Scan("x", "", kStep));
    constexpr int kMostScans = 8;  // What is due at time 0 takes a scan of its own.
    int scans = 0;
    for (const Entry& entry : queue) {
      const int64_t time = keys::TimeOfExpiry(entry.key);
      if (time > records.now() || (time == 0 && ++scans > kMostScans)) break;
      due[PartitionOf(keys::TargetOfExpiry(entry.key))].push_back(entry.key);
    }
    return absl::OkStatus();
  }));
  return due;
}

}  // namespace

absl::Status Sweep(Generators& generators, const StopToken& stop) {
  while (true) {
    TENSORAND_RETURN_IF_ERROR(stop.Check());
    TENSORAND_ASSIGN_OR_RETURN(const auto due, FindDue(generators));
    if (due.empty()) return absl::OkStatus();
    std::vector<StoreWork> works;
    for (const auto& [partition, jobs] : due) {
      const auto attend = [&](Transaction& transaction) {
        return generators.Meter(
            transaction, [&](MeteredTransaction& records) { return AttendAll(records, jobs); });
      };
      Keys& expected = works.emplace_back(partition, attend, jobs).expected;
      for (const std::string& key : jobs) expected.emplace_back(keys::TargetOfExpiry(key));
    }
    generators.store().TransactEach(works);
    for (const StoreWork& work : works) TENSORAND_RETURN_IF_ERROR(work.outcome);
  }
}

}  // namespace tensorand::server
