#include "server/store/postgresql_storage.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <future>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "kernels/base/crc32c.h"
#include "kernels/base/errors.h"
#include "server/store/postgresql_dialer.h"
#include "server/store/postgresql_receipts.h"
#include "server/store/postgresql_tables.h"
#include "server/store/postgresql_url.h"

namespace tensorand::server {
namespace postgresql {
namespace {

// One for the partitions whose locks are free, and the rest, once needed, to wait for locks.
constexpr size_t kSessions = 4;

// A partition's lock is named by its checksum. Two that share one only take turns.
constexpr const char* kTryLocks = R"sql(
    SELECT CASE WHEN name < 0 THEN 'true' ELSE
      pg_try_advisory_xact_lock('tensorand_schema'::regclass::oid::bigint << 32 | name)::text END
    FROM unnest($1::text::bigint[]) AS name)sql";
constexpr const char* kAwaitLocks = R"sql(
    SELECT 'true', pg_advisory_xact_lock('tensorand_schema'::regclass::oid::bigint << 32 | name)
    FROM unnest($1::text::bigint[]) AS name)sql";
// The version is read every time, because a newer replica may have changed it.
constexpr const char* kVersionAndTime = R"sql(
    SELECT version::text, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint::text
    FROM tensorand_schema)sql";

Query LockQuery(const BeginRequest& request) {
  const auto checksum = [](std::string* out, const std::string& partition) {
    absl::StrAppend(out, partition == kNoPartition ? int64_t{-1} : Crc32c(partition));
  };
  return {request.waits ? kAwaitLocks : kTryLocks,
          {absl::StrCat("{", absl::StrJoin(request.partitions, ",", checksum), "}")}};
}

// What one process's sessions share.
struct Replica {
  Replica(std::vector<PostgresqlSettings> hosts, bool repairs)
      : dialer(std::move(hosts)), repairs(repairs) {}

  Dialer dialer;
  const bool repairs;  // and so is not shut out
  Receipts receipts{kSessions};
};

class Session final : public Storage {
 public:
  Session(std::shared_ptr<Replica> replica, size_t number, Link link)
      : replica_(std::move(replica)), number_(number), link_(std::move(link)) {}

  // With the keys that are expected, a steady load takes two round trips for a group of any size.
  absl::StatusOr<BeginReply> Begin(BeginRequest request) override {
    if (link_.connection != nullptr) {
      // A session that ended while it was idle is no reason to fail.
      if (auto begun = Lock(request); begun.ok() || !session_ended_) return begun;
    }
    TENSORAND_RETURN_IF_ERROR(Reconnect());
    return Lock(request);
  }

  absl::StatusOr<Values> Get(Keys keys) override {
    TENSORAND_ASSIGN_OR_RETURN(const std::vector<Rows> answers, Run({GetQuery(keys)}));
    return ValuesOf(keys, answers.front());
  }

  absl::StatusOr<std::vector<Entry>> Scan(std::string begin, std::string end,
                                          size_t limit) override {
    TENSORAND_ASSIGN_OR_RETURN(std::vector<Rows> answers,
                               Run({ScanQuery(std::move(begin), std::move(end), limit)}));
    return EntriesOf(std::move(answers.front()));
  }

  // If the answer is lost, the locks are still held until the outcome is settled, so whoever
  // repeats the call finds its request id or finds nothing done.
  absl::Status Commit(std::vector<Write> writes) override {
    writes.push_back(CountRecord(replica_->receipts.keys()[number_], ++commits_));
    const absl::Status status = Run({WriteQuery(writes), {kCommit}}).status();
    if (status.ok()) replica_->receipts.Acknowledge(epoch_, number_, commits_);
    return absl::IsUnavailable(status) ? WithUnknownOutcome(status) : status;
  }

  void Rollback() override { Run({{kRollback}}).IgnoreError(); }

 private:
  absl::StatusOr<std::vector<Rows>> Run(const std::vector<Query>& queries) {
    if (link_.connection == nullptr) return failure_;
    absl::StatusOr<std::vector<Rows>> answers = link_.connection->Run(queries);
    session_ended_ = link_.connection->closed();
    if (!answers.ok()) {
      failure_ = answers.status();
      link_ = {};
    }
    return answers;
  }

  absl::StatusOr<BeginReply> Lock(const BeginRequest& request) {
    const Receipts::Acknowledged acknowledged = replica_->receipts.acknowledged();
    Keys keys = request.expected;
    keys.insert(keys.end(), {std::string(kWritersKey), std::string(Standing::kKey)});
    keys.insert(keys.end(), replica_->receipts.keys().begin(), replica_->receipts.keys().end());
    TENSORAND_ASSIGN_OR_RETURN(
        const std::vector<Rows> answers,
        Run({{kBegin}, {kShareStore}, LockQuery(request), {kVersionAndTime}, GetQuery(keys)}));

    BeginReply reply{.expected = ValuesOf(keys, answers[4]), .writer = link_.writer};
    const std::span own = std::span(reply.expected).subspan(request.expected.size());
    const absl::StatusOr<int64_t> writers = ReadCount(kWritersKey, own[0]);
    absl::Status usable = CheckVersion(answers[3]);
    if (usable.ok()) usable = CheckStanding(own[1], acknowledged, own.subspan(2));
    usable.Update(writers.status());
    if (!usable.ok()) {
      link_ = {};  // By the time that it is usable, this writer's number may be uncounted.
      return failure_ = usable;
    }
    reply.expected.resize(request.expected.size());
    for (const auto& row : answers[2]) reply.locked.push_back(row.front() == "true");
    reply.time = absl::FromUnixMicros(std::stoll(answers[3][0][1]));
    reply.writers = std::max(static_cast<int>(*writers), link_.writer + 1);
    return reply;
  }

  static absl::Status CheckVersion(const Rows& versions) {
    const absl::Status version = SchemaVersionOf(versions).status();
    if (!absl::IsFailedPrecondition(version)) return version;
    // Clients should try another replica.
    return WithDetail(DetailOf(version), absl::UnavailableError(version.message()));
  }

  absl::Status CheckStanding(const std::optional<std::string>& record,
                             const Receipts::Acknowledged& acknowledged,
                             std::span<const std::optional<std::string>> receipts) {
    TENSORAND_ASSIGN_OR_RETURN(Standing standing, Standing::Read(record));
    epoch_ = standing.epoch;
    if (replica_->repairs) return absl::OkStatus();
    if (!standing.loss.empty()) return StoreDamaged(standing.loss);
    TENSORAND_ASSIGN_OR_RETURN(const bool kept,
                               replica_->receipts.AreKept(acknowledged, epoch_, receipts));
    if (kept) return absl::OkStatus();
    // Only this process knows, so it tells the other replicas, and its own successor.
    standing.loss =
        "the database has lost commits that a replica had acknowledged: it was restored, or a "
        "standby that was behind has been promoted";
    Run({WriteQuery({{standing.Record()}}), {kCommit}}).IgnoreError();
    return StoreDamaged(standing.loss);
  }

  // An attempt runs on its own thread and is waited for only briefly, so that callers do not pile
  // up, and starve the stateless calls, behind a database that does not answer. It never creates
  // tables: if they have vanished, states must not quietly restart.
  absl::Status Reconnect() {
    constexpr std::chrono::milliseconds kBetweenAttempts{100};
    const std::chrono::seconds patience =
        failure_.ok() ? PostgresqlConnection::kTimeout : std::chrono::seconds(1);
    if (!attempt_.valid()) {
      const auto now = std::chrono::steady_clock::now();
      if (now < next_attempt_time_) return failure_;
      patience_end_ = now + patience;
      attempt_ = std::async(std::launch::async, [this] { return replica_->dialer.Dial(); });
    }
    if (attempt_.wait_until(patience_end_) != std::future_status::ready) {
      failure_.Update(FieldError(absl::StatusCode::kUnavailable, "state",
                                 "PostgreSQL: no answer to a new connection"));
      return failure_;
    }
    absl::StatusOr<Link> link = attempt_.get();
    if (link.ok()) {
      link_ = *std::move(link);
      return absl::OkStatus();
    }
    next_attempt_time_ = std::chrono::steady_clock::now() + kBetweenAttempts;
    return failure_ = link.status();
  }

  const std::shared_ptr<Replica> replica_;
  const size_t number_;
  Link link_;  // empty until it is first needed, and after a failure
  absl::Status failure_;
  bool session_ended_ = false;
  int64_t epoch_ = 0;
  int64_t commits_ = 0;  // that have been tried
  std::future<absl::StatusOr<Link>> attempt_;
  std::chrono::steady_clock::time_point patience_end_;
  std::chrono::steady_clock::time_point next_attempt_time_;
};

std::unique_ptr<Store> MakeStore(const std::shared_ptr<Replica>& replica, Link first) {
  std::vector<std::unique_ptr<Storage>> sessions(kSessions);
  for (size_t number = 0; number < kSessions; ++number) {
    sessions[number] = std::make_unique<Session>(replica, number, std::exchange(first, {}));
  }
  return std::make_unique<Store>(std::move(sessions), SessionOptions{.prefetches = true});
}

}  // namespace
}  // namespace postgresql

absl::StatusOr<std::unique_ptr<Store>> OpenPostgresqlStore(const std::string& url) {
  TENSORAND_ASSIGN_OR_RETURN(std::vector<PostgresqlSettings> hosts, ReadPostgresqlUrl(url));
  const auto replica = std::make_shared<postgresql::Replica>(std::move(hosts), /*repairs=*/false);
  TENSORAND_ASSIGN_OR_RETURN(postgresql::Link link,
                             replica->dialer.Dial(postgresql::PrepareTables));
  return postgresql::MakeStore(replica, std::move(link));
}

absl::StatusOr<std::string> SalvagePostgresql(
    const std::string& url, absl::FunctionRef<absl::StatusOr<std::string>(Store&)> repair) {
  TENSORAND_ASSIGN_OR_RETURN(std::vector<PostgresqlSettings> hosts, ReadPostgresqlUrl(url));
  const auto replica = std::make_shared<postgresql::Replica>(std::move(hosts), /*repairs=*/true);
  TENSORAND_ASSIGN_OR_RETURN(const postgresql::Link guard,
                             replica->dialer.Dial(postgresql::BeginRepair));
  TENSORAND_ASSIGN_OR_RETURN(std::string report, repair(*postgresql::MakeStore(replica, {})));
  TENSORAND_RETURN_IF_ERROR(postgresql::FinishRepair(*guard.connection));
  return report;
}

}  // namespace tensorand::server
