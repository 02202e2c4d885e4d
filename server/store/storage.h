#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/base/errors.h"

namespace tensorand::server {

// Of the tables, and of the keys and records in them. A store of version 1 is upgraded when opened.
inline constexpr int kSchemaVersion = 2;

// Keys from the first of these up to the second are for the store's own bookkeeping.
inline constexpr std::string_view kFirstOwnKey = "\xFF";
inline constexpr std::string_view kPastAllKeys = "\xFF\xFF";

inline absl::Status UnknownSchema(std::string_view version) {
  return WithReason("STORE_TOO_NEW",
                    FieldError(absl::StatusCode::kFailedPrecondition, "state", "schema version ",
                               version, " is from a newer release of Tensorand; this one reads ",
                               "version ", kSchemaVersion));
}

// Acknowledged changes are, or may be, lost.
template <typename... Parts>
absl::Status StoreDamaged(const Parts&... cause) {
  return WithReason("STORE_DAMAGED",
                    FieldError(absl::StatusCode::kDataLoss, "state", cause...,
                               "; to go on without repeating draws, run tensorand-server ",
                               "--skip-ahead with the same --state"));
}

// `failure` of a commit that may yet have been applied.
inline absl::Status WithUnknownOutcome(const absl::Status& failure) {
  return WithDetail(DetailOf(failure),
                    {failure.code(), absl::StrCat(failure.message(), "; the change may have been ",
                                                  "made, so repeat it with its request id")});
}

using Keys = std::vector<std::string>;
using Values = std::vector<std::optional<std::string>>;

struct Entry {
  std::string key;
  std::string value;

  bool operator==(const Entry&) const = default;
};

struct Write {
  std::string key;
  std::optional<std::string> value;  // none erases the key
};

// For work that changes nothing, or has the whole store to itself. It has no lock to wait for.
inline constexpr std::string_view kNoPartition;

struct BeginRequest {
  // A partition is a name for keys that only the holder of its lock changes.
  std::vector<std::string> partitions;
  bool waits = false;  // for the lock of the one partition, rather than going without
  Keys expected;       // to read once the locks are held
};

struct BeginReply {
  std::vector<bool> locked;  // for each partition
  Values expected;
  absl::Time time;  // by the one clock that all who use the storage share
  // No other session has this one's number while it lasts, and none has had one of `writers` or
  // more. A count that all partitions change is kept as one term for each number.
  int writer = 0;
  int writers = 1;
};

// One session with an ordered map of bytes, for one transaction at a time. Store makes it safe for
// threads.
class Storage {
 public:
  virtual ~Storage() = default;

  // Commit or Rollback must follow success.
  virtual absl::StatusOr<BeginReply> Begin(BeginRequest request) = 0;

  virtual absl::StatusOr<Values> Get(Keys keys) = 0;

  // The first `limit` entries with begin <= key < end.
  virtual absl::StatusOr<std::vector<Entry>> Scan(std::string begin, std::string end,
                                                  size_t limit) = 0;

  // No key is written twice. Applies all of `writes` or none, and ends the transaction. After
  // success they survive a power cut. After a failure they may or may not have been applied.
  virtual absl::Status Commit(std::vector<Write> writes) = 0;

  virtual void Rollback() {}
};

// What Begin answers in a storage that has only one session.
inline absl::StatusOr<BeginReply> BeginAlone(Storage& storage, BeginRequest request) {
  BeginReply reply{.locked = std::vector(request.partitions.size(), true),
                   .time = absl::FromChrono(std::chrono::system_clock::now())};
  TENSORAND_ASSIGN_OR_RETURN(reply.expected, storage.Get(std::move(request.expected)));
  return reply;
}

// The least key above all that start with `prefix`, which must not be all 0xFF bytes.
inline std::string PastPrefix(std::string prefix) {
  while (prefix.back() == '\xFF') prefix.pop_back();
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

// The least key above `key`.
inline std::string After(std::string key) { return key += '\0'; }

}  // namespace tensorand::server
