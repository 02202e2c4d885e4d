#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/postgresql_url.h"

namespace tensorand::server {

// One session with a primary, on which no wait is unbounded. After any failure it must be
// destroyed, which rolls its transaction back.
class PostgresqlConnection {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  // Parameters and results are in binary form, which for text and bytea is the bytes themselves.
  struct Query {
    const char* sql;  // a constant, because it is prepared once for each address
    std::vector<std::string> parameters;
  };

  static constexpr std::chrono::seconds kTimeout{8};

  static absl::StatusOr<std::unique_ptr<PostgresqlConnection>> Open(PostgresqlSettings settings);

  // Sends all of `queries` in one round trip, and returns the rows of each.
  absl::StatusOr<std::vector<Rows>> Run(const std::vector<Query>& queries);

  // Whether the session itself has ended, as it does when the database restarts.
  bool closed() const { return dismissed_ || PQstatus(connection_.get()) == CONNECTION_BAD; }

  // A bytea[] parameter.
  static std::string Array(std::span<const std::string_view> elements);

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  explicit PostgresqlConnection(PGconn* connection) : connection_(connection, PQfinish) {}

  bool Send(const Query& query);
  absl::Status Await(Deadline deadline);
  absl::Status Broken() const;

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  std::vector<const char*> prepared_;  // a statement's name is its index
  absl::Status warning_;
  bool dismissed_ = false;
};

}  // namespace tensorand::server
