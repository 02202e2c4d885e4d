#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/postgresql_connection.h"
#include "server/store/postgresql_url.h"

namespace tensorand::server::postgresql {

// The count of the writers' numbers that have ever been taken. See BeginReply.
inline constexpr std::string_view kWritersKey = "\377writers";

// A configured connection to a primary that can commit.
struct Link {
  std::unique_ptr<PostgresqlConnection> connection;
  int writer = 0;
};

// Finds the primary among a URL's hosts. Thread-safe.
class Dialer {
 public:
  using Prepare = absl::FunctionRef<absl::Status(PostgresqlConnection&)>;

  explicit Dialer(std::vector<PostgresqlSettings> hosts) : hosts_(std::move(hosts)) {}

  // Tries each host, the last good one first, until one is not UNAVAILABLE. libpq alone would stop
  // at a former primary that still takes connections, though without its standby it cannot commit.
  absl::StatusOr<Link> Dial(Prepare prepare = LeaveAsItIs);

 private:
  static absl::Status LeaveAsItIs(PostgresqlConnection& /*connection*/) { return absl::OkStatus(); }

  const std::vector<PostgresqlSettings> hosts_;
  std::atomic<size_t> last_good_ = 0;
};

}  // namespace tensorand::server::postgresql
