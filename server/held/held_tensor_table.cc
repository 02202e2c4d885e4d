#include "server/held/held_tensor_table.h"

#include "absl/strings/str_format.h"
#include "google/protobuf/util/time_util.h"
#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

v1::HeldTensor Describe(const std::string& handle, const ResidentTensor& held,
                        absl::Time expire_time) {
  v1::HeldTensor out;
  out.set_handle(handle);
  *out.mutable_info() = held.info;
  out.set_device(held.buffer.device().info().name.ToString());
  *out.mutable_expire_time() =
      google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(absl::ToUnixMicros(expire_time));
  return out;
}

}  // namespace

HeldTensorTable::HeldTensorTable(const HoldLimits& limits)
    : limits_(limits),
      server_quota_({.total = limits.bytes, .unit = "held bytes (--max-held-bytes)"}) {}

Budget& HeldTensorTable::QuotaOf(const std::string& owner) {
  const Budget::Terms terms{.total = owner.empty() ? limits_.bytes : limits_.token_bytes,
                            .unit = "held bytes for one token (--token-held-bytes)"};
  const MutexLock lock(mutex_);
  return token_quotas_.try_emplace(owner, terms).first->second;
}

absl::StatusOr<ResidentTensor> HeldTensorTable::Allocate(const std::string& owner, Device& device,
                                                         int64_t bytes) {
  const int64_t footprint = ResidentBuffer::Footprint(device, bytes);
  TENSORAND_ASSIGN_OR_RETURN(Budget::Charge of_server, server_quota_.Take(footprint));
  TENSORAND_ASSIGN_OR_RETURN(Budget::Charge of_token, QuotaOf(owner).Take(footprint));
  TENSORAND_ASSIGN_OR_RETURN(ResidentBuffer buffer, ResidentBuffer::Allocate(device, bytes));
  return ResidentTensor{std::move(of_server), std::move(of_token), std::move(buffer)};
}

absl::StatusOr<HeldTensorTable::Entries::iterator> HeldTensorTable::Live(
    const std::string& space, const std::string& handle) {
  const auto found = entries_.find({space, handle});
  if (found != entries_.end() && Clock::now() < found->second.lease.end) return found;
  return WithReason(
      "NOT_HELD",
      FieldError(absl::StatusCode::kNotFound, "handle", Quoted(handle), " is not held for ",
                 Quoted(space), " by this server; it may be released, or its lease over"));
}

std::optional<v1::HeldTensor> HeldTensorTable::RecallLocked(const std::string& space,
                                                            const std::string& request) {
  const auto known = handle_of_request_.find({space, request});
  if (known == handle_of_request_.end()) return std::nullopt;
  const auto live = Live(space, known->second);
  if (!live.ok() || (*live)->second.request_end <= Clock::now()) return std::nullopt;
  return Describe(known->second, *(*live)->second.held, (*live)->second.lease.shown_end);
}

std::optional<v1::HeldTensor> HeldTensorTable::Recall(const std::string& space,
                                                      const std::string& request) {
  const MutexLock lock(mutex_);
  return RecallLocked(space, request);
}

v1::HeldTensor HeldTensorTable::Put(const Caller& caller, const std::string& request,
                                    ResidentTensor held, absl::Duration lease) {
  const std::string handle = absl::StrFormat("%016x%016x", SystemEntropy(), SystemEntropy());
  const MutexLock lock(mutex_);
  if (auto first = RecallLocked(caller.space, request)) return *std::move(first);
  if (!request.empty()) handle_of_request_[{caller.space, request}] = handle;
  Entry& entry = entries_[{caller.space, handle}];
  entry = {std::make_shared<ResidentTensor>(std::move(held)), Lease::For(lease), request,
           Lease::For(caller.request_id_ttl).end};
  return Describe(handle, *entry.held, entry.lease.shown_end);
}

absl::StatusOr<std::shared_ptr<const ResidentTensor>> HeldTensorTable::Find(
    const std::string& space, const std::string& handle) {
  const MutexLock lock(mutex_);
  TENSORAND_ASSIGN_OR_RETURN(const auto live, Live(space, handle));
  return live->second.held;
}

absl::StatusOr<v1::HeldTensor> HeldTensorTable::Renew(const std::string& space,
                                                      const std::string& handle,
                                                      absl::Duration lease) {
  const MutexLock lock(mutex_);
  TENSORAND_ASSIGN_OR_RETURN(const auto live, Live(space, handle));
  live->second.lease = Lease::For(lease);
  return Describe(handle, *live->second.held, live->second.lease.shown_end);
}

// Freeing a GPU's memory waits for the GPU, so callers let `gone` go after the lock.
HeldTensorTable::Entries::iterator HeldTensorTable::MoveOut(Entries::iterator entry,
                                                            Entries& gone) {
  const auto& [space, handle] = entry->first;
  const auto known = handle_of_request_.find({space, entry->second.request});
  if (known != handle_of_request_.end() && known->second == handle) handle_of_request_.erase(known);
  gone.insert(entries_.extract(entry++));
  return entry;
}

void HeldTensorTable::Release(const std::string& space, const std::string& handle) {
  Entries gone;
  const MutexLock lock(mutex_);
  if (const auto found = entries_.find({space, handle}); found != entries_.end()) {
    MoveOut(found, gone);
  }
}

void HeldTensorTable::ReleaseAll(const std::string& space) {
  Entries gone;
  const MutexLock lock(mutex_);
  auto entry = entries_.lower_bound({space, ""});
  while (entry != entries_.end() && entry->first.first == space) entry = MoveOut(entry, gone);
}

void HeldTensorTable::ReleaseExpired() {
  Entries gone;
  const Clock::time_point now = Clock::now();
  const MutexLock lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->second.lease.end <= now ? MoveOut(entry, gone) : std::next(entry);
  }
}

}  // namespace tensorand::server
