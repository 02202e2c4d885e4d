// The two tables of a store in PostgreSQL: their queries, and how they are made and upgraded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/postgresql_connection.h"
#include "server/store/storage.h"

namespace tensorand::server::postgresql {

using Query = PostgresqlConnection::Query;
using Rows = PostgresqlConnection::Rows;

// At this level each statement sees all that was committed before it, so a lock makes the
// transactions that take it serial.
inline constexpr const char* kBegin = "BEGIN ISOLATION LEVEL READ COMMITTED";
inline constexpr const char* kCommit = "COMMIT";
inline constexpr const char* kRollback = "ROLLBACK";

// Every transaction shares the store's lock; an upgrade and a repair take it alone, as all of
// version 1's transactions do. Its first key is "TRND"; the second keeps two schemas apart.
inline constexpr const char* kShareStore =
    "SELECT pg_advisory_xact_lock_shared(1414680132, 'tensorand_schema'::regclass::oid::integer)";
inline constexpr const char* kLockStore =
    "SELECT pg_advisory_xact_lock(1414680132, 'tensorand_schema'::regclass::oid::integer)";

Query GetQuery(const Keys& keys);
Values ValuesOf(const Keys& keys, const Rows& rows);
Query ScanQuery(std::string begin, std::string end, size_t limit);
std::vector<Entry> EntriesOf(Rows rows);
Query WriteQuery(std::span<const Write> writes);

// A record of the store's own that holds a count, which is 0 if it is absent.
Write CountRecord(std::string_view key, int64_t count);
absl::StatusOr<int64_t> ReadCount(std::string_view key, const std::optional<std::string>& sealed);

// Whether the store may be used. It is a record, so emptying the table removes it.
struct Standing {
  static constexpr std::string_view kKey = "\377standing";

  // Fails if the record is damaged or missing.
  static absl::StatusOr<Standing> Read(const std::optional<std::string>& sealed);
  Write Record() const;

  int64_t epoch = 0;  // grows with each repair
  std::string loss;   // if not empty, why nobody may use the store
};

// `versions` has a row for each of tensorand_schema's, with the version first.
absl::StatusOr<int> SchemaVersionOf(const Rows& versions);

// Creates the tables if both are missing, checks every record, and upgrades from version 1. Tables
// that are damaged or newer are refused and left as they are.
absl::Status PrepareTables(PostgresqlConnection& connection);

// Shuts every replica out, makes what is missing of the tables, and removes damaged records.
absl::Status BeginRepair(PostgresqlConnection& connection);
// Lets replicas in again, in a new epoch.
absl::Status FinishRepair(PostgresqlConnection& connection);

}  // namespace tensorand::server::postgresql
