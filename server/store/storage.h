#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/base/errors.h"

namespace tensorand::server {

// Of the tables, and of the keys and records in them.
inline constexpr int kSchemaVersion = 1;

inline absl::Status UnknownSchema(std::string_view version) {
  return FieldError(absl::StatusCode::kFailedPrecondition, "state", "schema version ", version,
                    " is from a newer release of Tensorand; this one reads version ",
                    kSchemaVersion);
}

struct Entry {
  std::string key;
  std::string value;

  bool operator==(const Entry&) const = default;
};

struct Write {
  std::string_view key;
  std::optional<std::string_view> value;  // none erases the key
};

// An ordered map of bytes, with one transaction at a time. Store makes it safe for threads.
class Storage {
 public:
  virtual ~Storage() = default;

  // Waits until no other process is in a transaction. Commit or Rollback must follow success.
  // `expected` are keys that will probably be read, for a storage to which each read is a journey.
  virtual absl::Status Begin(std::span<const std::string_view> expected) = 0;

  virtual absl::StatusOr<std::optional<std::string>> Get(std::string_view key) = 0;

  // The same hint, for keys that are learnt within the transaction.
  virtual absl::Status Prefetch(std::span<const std::string_view> /*expected*/) {
    return absl::OkStatus();
  }

  // The first `limit` entries with begin <= key < end.
  virtual absl::StatusOr<std::vector<Entry>> Scan(std::string_view begin, std::string_view end,
                                                  size_t limit) = 0;

  // No key is written twice. Applies all of `writes` or none, and ends the transaction. After
  // success they survive a power cut. After a failure they may or may not have been applied.
  virtual absl::Status Commit(std::span<const Write> writes) = 0;

  virtual void Rollback() = 0;
};

}  // namespace tensorand::server
