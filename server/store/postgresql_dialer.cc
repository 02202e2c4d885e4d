#include "server/store/postgresql_dialer.h"

#include <string>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "kernels/base/errors.h"
#include "server/store/postgresql_tables.h"

namespace tensorand::server::postgresql {
namespace {

// These override the database's and the URL's. The timeouts free the locks of a replica that
// freezes or vanishes. The planner's keep it from settling, while the table is small, on reading
// all of it.
constexpr const char* kConfigure = R"sql(
    SELECT set_config(name, setting, false) FROM (VALUES
      ('synchronous_commit', 'on'),
      ('client_min_messages', 'warning'),
      ('idle_in_transaction_session_timeout', '3s'),
      ('statement_timeout', '6s'),
      ('tcp_keepalives_idle', '5'), ('tcp_keepalives_interval', '1'), ('tcp_keepalives_count', '3'),
      ('enable_seqscan', 'off'), ('enable_sort', 'off'), ('jit', 'off'),
      ('plan_cache_mode', 'force_generic_plan')
    ) AS settings (name, setting))sql";

// The lock lasts as long as the session, and so until its last commit is settled.
constexpr const char* kTakeLowestFreeWriter = R"sql(
    SELECT number::text FROM generate_series(0, 9999) AS number
    WHERE pg_try_advisory_lock(1414680133, number) LIMIT 1)sql";

// A restarted primary shows commits that its standby may lack. Locking a row writes to the log, so
// this transaction's commit waits until the standby has them all.
constexpr const char* kAwaitStandby = "SELECT FROM tensorand_schema FOR UPDATE";

absl::StatusOr<Link> DialOne(const PostgresqlSettings& host, Dialer::Prepare prepare) {
  Link link;
  TENSORAND_ASSIGN_OR_RETURN(link.connection, PostgresqlConnection::Open(host));
  TENSORAND_RETURN_IF_ERROR(link.connection->Run({{kConfigure}}).status());
  TENSORAND_RETURN_IF_ERROR(prepare(*link.connection));

  const Keys key{std::string(kWritersKey)};
  TENSORAND_ASSIGN_OR_RETURN(
      const std::vector<Rows> answers,
      link.connection->Run(
          {{kBegin}, {kShareStore}, {kAwaitStandby}, {kTakeLowestFreeWriter}, GetQuery(key)}));
  if (answers[3].empty()) {
    return FieldError(absl::StatusCode::kUnavailable, "state", "PostgreSQL: too many replicas");
  }
  link.writer = std::stoi(answers[3][0][0]);
  TENSORAND_ASSIGN_OR_RETURN(const int64_t writers,
                             ReadCount(kWritersKey, ValuesOf(key, answers[4]).front()));
  std::vector<Query> queries;
  if (link.writer >= writers) {
    queries.push_back(WriteQuery({{CountRecord(kWritersKey, link.writer + 1)}}));
  }
  queries.push_back({kCommit});
  TENSORAND_RETURN_IF_ERROR(link.connection->Run(queries).status());
  return link;
}

}  // namespace

absl::StatusOr<Link> Dialer::Dial(Prepare prepare) {
  std::vector<std::string> failures;
  const size_t first = last_good_;
  for (size_t i = 0; i < hosts_.size(); ++i) {
    const size_t host = (first + i) % hosts_.size();
    absl::StatusOr<Link> link = DialOne(hosts_[host], prepare);
    if (link.ok()) last_good_ = host;
    if (!absl::IsUnavailable(link.status())) return link;
    failures.emplace_back(absl::StripPrefix(link.status().message(), "state: "));
  }
  return FieldError(absl::StatusCode::kUnavailable, "state", absl::StrJoin(failures, "; "));
}

}  // namespace tensorand::server::postgresql
