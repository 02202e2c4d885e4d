#include "server/store/postgresql_tables.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "kernels/base/errors.h"
#include "server/store/seal.h"

namespace tensorand::server::postgresql {
namespace {

constexpr const char* kLockCreation = "SELECT pg_advisory_xact_lock(1414680132, 0)";
// For as long as the session lasts.
constexpr const char* kTryLockRepair = R"sql(
    SELECT WHERE pg_try_advisory_lock(1414680134, 'tensorand_schema'::regclass::oid::integer))sql";

constexpr const char* kListTables = R"sql(
    SELECT name FROM unnest(ARRAY['tensorand_schema', 'tensorand_records']) AS name
    WHERE to_regclass(name) IS NOT NULL)sql";
constexpr const char* kCreateSchema = "CREATE TABLE tensorand_schema (version integer NOT NULL)";
// Room on each page lets a state be rewritten in place, and request ids come and go quickly.
constexpr const char* kCreateRecords = R"sql(
    CREATE TABLE tensorand_records (key bytea PRIMARY KEY, value bytea NOT NULL)
    WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.02))sql";
constexpr const char* kVersion = "SELECT version::text FROM tensorand_schema";
constexpr const char* kSetVersion = R"sql(
    WITH old AS (DELETE FROM tensorand_schema)
    INSERT INTO tensorand_schema VALUES ($1::text::integer))sql";
constexpr const char* kSeconds = "SELECT extract(epoch FROM clock_timestamp())::bigint::text";

constexpr const char* kGet = "SELECT key, value FROM tensorand_records WHERE key = ANY($1)";
constexpr const char* kScan = R"sql(
    SELECT key, value FROM tensorand_records WHERE key >= $1 AND key < $2
    ORDER BY key LIMIT $3::text::bigint)sql";
constexpr const char* kWrite = R"sql(
    WITH erased AS (DELETE FROM tensorand_records WHERE key = ANY($1))
    INSERT INTO tensorand_records SELECT * FROM unnest($2::bytea[], $3::bytea[])
    ON CONFLICT (key) DO UPDATE SET value = excluded.value)sql";

Query SetVersion() { return {kSetVersion, {absl::StrCat(kSchemaVersion)}}; }
Query SetStanding(const Standing& standing) { return WriteQuery({{standing.Record()}}); }

// Leaves a transaction open, in which no other server creates or upgrades the tables.
absl::StatusOr<std::vector<std::string>> LockAndListTables(PostgresqlConnection& connection) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> answers,
                             connection.Run({{kBegin}, {kLockCreation}, {kListTables}}));
  std::vector<std::string> names;
  for (const auto& row : answers.back()) names.push_back(row.front());
  return names;
}

absl::StatusOr<Rows> Ask(PostgresqlConnection& connection, Query query) {
  TENSORAND_ASSIGN_OR_RETURN(std::vector<Rows> answers, connection.Run({std::move(query)}));
  return std::move(answers.front());
}

absl::StatusOr<Standing> FetchStanding(PostgresqlConnection& connection) {
  const Keys key{std::string(Standing::kKey)};
  TENSORAND_ASSIGN_OR_RETURN(const Rows rows, Ask(connection, GetQuery(key)));
  return Standing::Read(ValuesOf(key, rows).front());
}

absl::Status ForEachDamaged(
    PostgresqlConnection& connection,
    absl::FunctionRef<absl::Status(const std::string& key, const absl::Status& damage)> visit) {
  constexpr size_t kPage = 4096;
  for (std::string from;;) {
    TENSORAND_ASSIGN_OR_RETURN(Rows rows,
                               Ask(connection, ScanQuery(from, std::string(kPastAllKeys), kPage)));
    const std::vector<Entry> page = EntriesOf(std::move(rows));
    for (const auto& [key, sealed] : page) {
      const absl::Status damage = Unsealed(key, sealed).status();
      if (!damage.ok()) TENSORAND_RETURN_IF_ERROR(visit(key, damage));
    }
    if (page.size() < kPage) return absl::OkStatus();
    from = After(page.back().key);
  }
}

// Under the store's lock, no transaction of version 1 is under way, and each later one is refused.
absl::Status Upgrade(PostgresqlConnection& connection) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> answers,
                             connection.Run({{kBegin}, {kLockStore}, {kVersion}}));
  TENSORAND_ASSIGN_OR_RETURN(const int version, SchemaVersionOf(answers.back()));
  if (version == kSchemaVersion) return connection.Run({{kRollback}}).status();
  return connection.Run({SetVersion(), SetStanding({}), {kCommit}}).status();
}

}  // namespace

Query GetQuery(const Keys& keys) {
  return {kGet,
          {PostgresqlConnection::Array(std::vector<std::string_view>(keys.begin(), keys.end()))}};
}

Values ValuesOf(const Keys& keys, const Rows& rows) {
  std::map<std::string_view, std::string_view> found;
  for (const auto& row : rows) found.emplace(row[0], row[1]);
  Values values(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (const auto value = found.find(keys[i]); value != found.end()) values[i] = value->second;
  }
  return values;
}

Query ScanQuery(std::string begin, std::string end, size_t limit) {
  return {kScan, {std::move(begin), std::move(end), absl::StrCat(limit)}};
}

std::vector<Entry> EntriesOf(Rows rows) {
  std::vector<Entry> entries;
  entries.reserve(rows.size());
  for (auto& row : rows) entries.push_back({std::move(row[0]), std::move(row[1])});
  return entries;
}

Query WriteQuery(std::span<const Write> writes) {
  std::vector<std::string_view> erased;
  std::vector<std::string_view> keys;
  std::vector<std::string_view> values;
  for (const auto& [key, value] : writes) {
    (value ? keys : erased).push_back(key);
    if (value) values.push_back(*value);
  }
  const auto array = PostgresqlConnection::Array;
  return {kWrite, {array(erased), array(keys), array(values)}};
}

Write CountRecord(std::string_view key, int64_t count) {
  return {std::string(key), Sealed(key, absl::StrCat(count))};
}

absl::StatusOr<int64_t> ReadCount(std::string_view key, const std::optional<std::string>& sealed) {
  if (!sealed) return 0;
  TENSORAND_ASSIGN_OR_RETURN(const std::string_view text, Unsealed(key, *sealed));
  int64_t count = 0;
  if (absl::SimpleAtoi(text, &count)) return count;
  return StoreDamaged("one of the database's counts is damaged");
}

absl::StatusOr<Standing> Standing::Read(const std::optional<std::string>& sealed) {
  if (!sealed) return StoreDamaged("the database is damaged: records have been deleted");
  TENSORAND_ASSIGN_OR_RETURN(const std::string_view text, Unsealed(kKey, *sealed));
  const std::pair<std::string_view, std::string> fields =
      absl::StrSplit(text, absl::MaxSplits(' ', 1));
  Standing standing{.loss = fields.second};
  if (absl::SimpleAtoi(fields.first, &standing.epoch)) return standing;
  return StoreDamaged("the database's count of repairs is damaged");
}

Write Standing::Record() const {
  return {std::string(kKey), Sealed(kKey, absl::StrCat(epoch, " ", loss))};
}

absl::StatusOr<int> SchemaVersionOf(const Rows& versions) {
  if (versions.size() != 1) {
    return StoreDamaged("the database is damaged: tensorand_schema needs one row");
  }
  const std::string& text = versions.front().front();
  int version = 0;
  if (absl::SimpleAtoi(text, &version) && version >= 1 && version <= kSchemaVersion) return version;
  return UnknownSchema(text);
}

absl::Status PrepareTables(PostgresqlConnection& connection) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<std::string> tables, LockAndListTables(connection));
  if (tables.empty()) {
    return connection
        .Run({{kCreateSchema}, {kCreateRecords}, SetVersion(), SetStanding({}), {kCommit}})
        .status();
  }
  int version = 0;
  if (tables.front() == "tensorand_schema") {
    TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> answers,
                               connection.Run({{kVersion}, {kRollback}}));
    TENSORAND_ASSIGN_OR_RETURN(version, SchemaVersionOf(answers.front()));
  }
  if (tables.size() == 1) {
    return StoreDamaged("the database is damaged: only ", tables.front(),
                        " is left of its two tables");
  }
  TENSORAND_RETURN_IF_ERROR(ForEachDamaged(
      connection, [](const std::string& /*key*/, const absl::Status& damage) { return damage; }));
  if (version < kSchemaVersion) TENSORAND_RETURN_IF_ERROR(Upgrade(connection));
  TENSORAND_ASSIGN_OR_RETURN(const Standing standing, FetchStanding(connection));
  return standing.loss.empty() ? absl::OkStatus() : StoreDamaged(standing.loss);
}

absl::Status BeginRepair(PostgresqlConnection& connection) {
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<std::string> tables, LockAndListTables(connection));
  if (tables.empty()) {
    return FieldError(absl::StatusCode::kNotFound, "state", "there is no store to repair");
  }
  std::vector<Query> queries;
  if (tables.front() != "tensorand_schema") queries.push_back({kCreateSchema});
  if (tables.back() != "tensorand_records") queries.push_back({kCreateRecords});
  queries.insert(queries.end(), {{kLockStore}, {kTryLockRepair}, {kVersion}});
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> answers, connection.Run(queries));
  if (answers[answers.size() - 2].empty()) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "state", "another repair is running");
  }
  const absl::Status version = SchemaVersionOf(answers.back()).status();
  if (absl::IsFailedPrecondition(version)) return version;

  const Standing repairing{FetchStanding(connection).value_or(Standing()).epoch,
                           "a repair of the database is running, or did not finish"};
  TENSORAND_RETURN_IF_ERROR(
      connection.Run({SetVersion(), SetStanding(repairing), {kCommit}}).status());
  return ForEachDamaged(connection, [&](const std::string& key, const absl::Status& /*damage*/) {
    return connection.Run({WriteQuery({{Write{key}}})}).status();
  });
}

// By the clock too, because a restored copy has forgotten the repairs that were made after it.
absl::Status FinishRepair(PostgresqlConnection& connection) {
  TENSORAND_ASSIGN_OR_RETURN(const Standing repairing, FetchStanding(connection));
  TENSORAND_ASSIGN_OR_RETURN(const Rows seconds, Ask(connection, {kSeconds}));
  const int64_t epoch = std::max<int64_t>(repairing.epoch + 1, std::stoll(seconds[0][0]));
  return connection.Run({{kBegin}, {kLockStore}, SetStanding({epoch}), {kCommit}}).status();
}

}  // namespace tensorand::server::postgresql
