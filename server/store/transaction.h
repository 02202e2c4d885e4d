#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/store/storage.h"

namespace tensorand::server {

// A reading of the store's clock, which decides every expiry. See StoreClock.
struct StoreTime {
  absl::Time now;
  absl::Duration behind;  // add it to a time by this clock to get one by the calendar
};

// Reads see the writes made before them. A value that fails its checksum is DATA_LOSS.
class Transaction {
 public:
  absl::StatusOr<std::optional<std::string>> Get(std::string_view key);

  // The first `limit` entries with begin <= key < end.
  absl::StatusOr<std::vector<Entry>> Scan(std::string_view begin, std::string_view end,
                                          size_t limit);

  // Fetches, in one journey to the storage, keys that are about to be read.
  absl::Status Prefetch(std::span<const std::string> keys);

  void Put(std::string_view key, std::string value);
  void Erase(std::string_view key);

  const StoreTime& time() const { return time_; }
  // As in BeginReply.
  int writer() const { return writer_; }
  int writers() const { return writers_; }

 private:
  friend class Store;

  struct Known {
    std::optional<std::string> sealed;
    bool written = false;
  };
  using KnownKeys = std::map<std::string, Known, std::less<>>;

  Transaction(Storage& storage, int writer, int writers)
      : storage_(storage), writer_(writer), writers_(writers) {}

  void Learn(Keys keys, Values values);
  // Runs one caller's part of the group, and takes its writes back if it fails.
  absl::Status Attempt(absl::FunctionRef<absl::Status(Transaction&)> body);
  absl::Status Commit(bool& wrote);
  void Replace(std::string_view key, std::optional<std::string> sealed);

  Storage& storage_;
  int writer_;
  int writers_;
  StoreTime time_;
  KnownKeys known_;  // what the group has read or written
  absl::Status storage_failure_;

  // Of the latest attempt.
  std::vector<std::pair<KnownKeys::iterator, std::optional<Known>>> undo_;
  std::vector<std::string_view> keys_read_;
};

}  // namespace tensorand::server
