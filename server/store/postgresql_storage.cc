#include "server/store/postgresql_storage.h"

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <utility>

#include "kernels/base/errors.h"
#include "server/store/postgresql_connection.h"
#include "server/store/postgresql_url.h"

namespace tensorand::server {
namespace {

using Connection = std::unique_ptr<PostgresqlConnection>;
using Rows = PostgresqlConnection::Rows;

// These override the database's and the URL's. The timeouts free the lock from a replica that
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

// At this level each statement sees all that was committed before it, so the lock makes the
// transactions serial. Its first key is "TRND"; the second keeps deployments in two schemas apart.
constexpr const char* kBegin = "BEGIN ISOLATION LEVEL READ COMMITTED";
constexpr const char* kLock =
    "SELECT pg_advisory_xact_lock(1414680132, 'tensorand_schema'::regclass::oid::integer)";
constexpr const char* kLockCreation = "SELECT pg_advisory_xact_lock(1414680132, 0)";
constexpr const char* kCommit = "COMMIT";
constexpr const char* kRollback = "ROLLBACK";

constexpr const char* kListTables = R"sql(
    SELECT name FROM unnest(ARRAY['tensorand_schema', 'tensorand_records']) AS name
    WHERE to_regclass(name) IS NOT NULL)sql";
constexpr const char* kCreateSchema = "CREATE TABLE tensorand_schema (version integer NOT NULL)";
constexpr const char* kSetVersion = "INSERT INTO tensorand_schema VALUES ($1::text::integer)";
// Room on each page lets a state be rewritten in place, and request ids come and go quickly.
constexpr const char* kCreateRecords = R"sql(
    CREATE TABLE tensorand_records (key bytea PRIMARY KEY, value bytea NOT NULL)
    WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.02))sql";
constexpr const char* kVersion = "SELECT version::text FROM tensorand_schema";
// A restarted primary shows commits that its standby may lack. Locking a row writes to the log, so
// this transaction's commit waits until the standby has them all.
constexpr const char* kAwaitStandby = "SELECT FROM tensorand_schema FOR UPDATE";

constexpr const char* kGet = "SELECT key, value FROM tensorand_records WHERE key = ANY($1)";
constexpr const char* kScan = R"sql(
    SELECT key, value FROM tensorand_records WHERE key >= $1 AND key < $2
    ORDER BY key LIMIT $3::text::bigint)sql";
constexpr const char* kWrite = R"sql(
    WITH erased AS (DELETE FROM tensorand_records WHERE key = ANY($1))
    INSERT INTO tensorand_records SELECT * FROM unnest($2::bytea[], $3::bytea[])
    ON CONFLICT (key) DO UPDATE SET value = excluded.value)sql";

absl::Status CheckVersion(const Rows& versions) {
  if (versions.size() != 1) {
    return absl::DataLossError("state: the database is damaged: tensorand_schema needs one row");
  }
  const std::string& version = versions.front().front();
  return version == absl::StrCat(kSchemaVersion) ? absl::OkStatus() : UnknownSchema(version);
}

absl::Status CheckOrCreateTables(PostgresqlConnection& connection) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> answers,
                             connection.Run({{kBegin}, {kLockCreation}, {kListTables}}));
  const Rows& tables = answers.back();
  if (tables.empty()) {
    return connection
        .Run({{kCreateSchema},
              {kCreateRecords},
              {kSetVersion, {absl::StrCat(kSchemaVersion)}},
              {kCommit}})
        .status();
  }
  if (tables.front().front() == "tensorand_schema") {
    TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> version,
                               connection.Run({{kVersion}, {kRollback}}));
    TENSORAND_RETURN_IF_ERROR(CheckVersion(version.front()));
  }
  if (tables.size() == 2) return absl::OkStatus();
  return FieldError(absl::StatusCode::kDataLoss, "state", "the database is damaged: only ",
                    tables.front().front(), " is left of its two tables");
}

// Only a starting server may create tables. If they vanish later, states must not quietly restart.
absl::StatusOr<Connection> Connect(const std::string& url, bool starting) {
  TENSORAND_ASSIGN_OR_RETURN(Connection connection, PostgresqlConnection::Open(url));
  TENSORAND_RETURN_IF_ERROR(connection->Run({{kConfigure}}).status());
  if (starting) TENSORAND_RETURN_IF_ERROR(CheckOrCreateTables(*connection));
  TENSORAND_RETURN_IF_ERROR(connection->Run({{kBegin}, {kAwaitStandby}, {kCommit}}).status());
  return connection;
}

class PostgresqlStorage final : public Storage {
 public:
  PostgresqlStorage(std::string url, Connection connection)
      : url_(std::move(url)), connection_(std::move(connection)) {}

  // Every replica waits while this one reads, so whatever the last transaction found is fetched
  // again with the lock. A steady load then takes two round trips for a group of any size.
  absl::Status Begin(std::span<const std::string_view> expected) override {
    const std::vector<std::string> found_last = std::exchange(found_, {});
    std::vector<std::string_view> keys(expected.begin(), expected.end());
    keys.insert(keys.end(), found_last.begin(), found_last.end());
    if (connection_ != nullptr) {
      // A session that ended while it was idle is no reason to fail.
      if (absl::Status begun = Lock(keys); begun.ok() || !session_ended_) return begun;
    }
    TENSORAND_RETURN_IF_ERROR(Reconnect());
    return Lock(keys);
  }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override {
    constexpr size_t kMostRefetched = 1024;
    if (!fetched_.contains(key)) TENSORAND_RETURN_IF_ERROR(Prefetch({&key, 1}));
    const std::optional<std::string>& value = fetched_.find(key)->second;
    if (value && found_.size() < kMostRefetched) found_.emplace_back(key);
    return value;
  }

  absl::Status Prefetch(std::span<const std::string_view> expected) override {
    if (expected.empty()) return absl::OkStatus();
    TENSORAND_ASSIGN_OR_RETURN(std::vector<Rows> answers,
                               Run({{kGet, {PostgresqlConnection::Array(expected)}}}));
    Keep(expected, std::move(answers.front()));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Entry>> Scan(std::string_view begin, std::string_view end,
                                          size_t limit) override {
    TENSORAND_ASSIGN_OR_RETURN(
        std::vector<Rows> answers,
        Run({{kScan, {std::string(begin), std::string(end), absl::StrCat(limit)}}}));
    std::vector<Entry> entries;
    for (auto& row : answers.front()) entries.push_back({std::move(row[0]), std::move(row[1])});
    return entries;
  }

  // If the answer is lost, the lock is still held until the outcome is settled, so whoever repeats
  // the call finds its request id or finds nothing done.
  absl::Status Commit(std::span<const Write> writes) override {
    std::vector<std::string_view> erased;
    std::vector<std::string_view> keys;
    std::vector<std::string_view> values;
    for (const auto& [key, value] : writes) {
      (value ? keys : erased).push_back(key);
      if (value) values.push_back(*value);
    }
    const auto array = PostgresqlConnection::Array;
    const absl::Status status =
        Run({{kWrite, {array(erased), array(keys), array(values)}}, {kCommit}}).status();
    if (!absl::IsUnavailable(status)) return status;
    return absl::UnavailableError(absl::StrCat(
        status.message(), "; the change may have been made, so repeat it with its request id"));
  }

  void Rollback() override {
    if (connection_ != nullptr) Run({{kRollback}}).IgnoreError();
  }

 private:
  absl::StatusOr<std::vector<Rows>> Run(
      std::initializer_list<PostgresqlConnection::Query> queries) {
    if (connection_ == nullptr) return failure_;
    absl::StatusOr<std::vector<Rows>> answers = connection_->Run(queries);
    session_ended_ = connection_->closed();
    if (!answers.ok()) {
      failure_ = answers.status();
      connection_.reset();
    }
    return answers;
  }

  // The version is read every time, because a newer replica may have changed it.
  absl::Status Lock(std::span<const std::string_view> keys) {
    TENSORAND_ASSIGN_OR_RETURN(
        std::vector<Rows> answers,
        Run({{kBegin}, {kLock}, {kVersion}, {kGet, {PostgresqlConnection::Array(keys)}}}));
    fetched_.clear();
    Keep(keys, std::move(answers[3]));
    const absl::Status version = CheckVersion(answers[2]);
    if (version.ok()) return absl::OkStatus();
    Rollback();
    return absl::UnavailableError(version.message());  // Clients should try another replica.
  }

  void Keep(std::span<const std::string_view> keys, Rows rows) {
    for (auto& row : rows) fetched_.emplace(std::move(row[0]), std::move(row[1]));
    for (const std::string_view key : keys) fetched_.emplace(key, std::nullopt);
  }

  // An attempt runs on its own thread and is waited for only briefly, so that callers do not pile
  // up, and starve the stateless calls, behind a database that does not answer.
  absl::Status Reconnect() {
    constexpr std::chrono::milliseconds kBetweenAttempts{100};
    constexpr std::chrono::seconds kPatience{1};
    if (!attempt_.valid()) {
      const auto now = std::chrono::steady_clock::now();
      if (now < next_attempt_time_) return failure_;
      patience_end_ = now + kPatience;
      attempt_ = std::async(std::launch::async, Connect, url_, /*starting=*/false);
    }
    if (attempt_.wait_until(patience_end_) != std::future_status::ready) return failure_;
    absl::StatusOr<Connection> connection = attempt_.get();
    if (connection.ok()) {
      connection_ = *std::move(connection);
      return absl::OkStatus();
    }
    next_attempt_time_ = std::chrono::steady_clock::now() + kBetweenAttempts;
    return failure_ = connection.status();
  }

  const std::string url_;
  Connection connection_;  // null after a failure
  absl::Status failure_;
  bool session_ended_ = false;
  std::future<absl::StatusOr<Connection>> attempt_;
  std::chrono::steady_clock::time_point patience_end_;
  std::chrono::steady_clock::time_point next_attempt_time_;

  // Of the current transaction.
  std::map<std::string, std::optional<std::string>, std::less<>> fetched_;
  std::vector<std::string> found_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Storage>> OpenPostgresqlStorage(const std::string& url) {
  TENSORAND_RETURN_IF_ERROR(CheckPostgresqlUrl(url));
  TENSORAND_ASSIGN_OR_RETURN(Connection connection, Connect(url, /*starting=*/true));
  return std::make_unique<PostgresqlStorage>(url, std::move(connection));
}

}  // namespace tensorand::server
