// The contract that every storage keeps. The PostgreSQL cases run if TENSORAND_TEST_POSTGRESQL is
// the URL of a database, with a query string; tests/test_replicas.py starts one and sets it.
#include "server/store/store.h"

#include <libpq-fe.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "kernels/testing/matchers.h"
#include "server/store/open.h"

namespace tensorand::server {
namespace {

using ::absl::StatusCode;
using ::tensorand::test::FailsWith;
using ::tensorand::test::IsOk;
using ::tensorand::test::Refuses;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Contents = std::map<std::string, std::string>;

const char* PostgresqlUrl() {
  return std::getenv("TENSORAND_TEST_POSTGRESQL");  // NOLINT(concurrency-mt-unsafe)
}

std::vector<std::string> AndPostgresql(std::vector<std::string> kinds) {
  if (PostgresqlUrl() != nullptr) kinds.emplace_back("PostgreSQL");
  return kinds;
}

absl::Status Put(Store& store, const std::string& key, const std::string& value = "v") {
  return store.Transact("p", [&](Transaction& transaction) {
    transaction.Put(key, value);
    return absl::OkStatus();
  });
}

Contents All(Store& store) {
  Contents contents;
  const auto read = [&](Transaction& transaction) -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(const auto entries, transaction.Scan("", "\xFF", 1'000'000));
    for (const auto& [key, value] : entries) contents[key] = value;
    return absl::OkStatus();
  };
  EXPECT_THAT(store.Transact("p", read), IsOk());
  return contents;
}

absl::Status Increment(Transaction& transaction) {
  TENSORAND_ASSIGN_OR_RETURN(const auto count, transaction.Get("count"));
  transaction.Put("count", absl::StrCat(std::stoi(count.value_or("0")) + 1));
  return absl::OkStatus();
}

// Runs `bodies` in order as one group, by queueing them behind a transaction that waits for them.
std::vector<absl::Status> RunAsGroup(
    Store& store, const std::vector<std::function<absl::Status(Transaction&)>>& bodies) {
  std::vector<absl::Status> outcomes(bodies.size());
  std::vector<std::jthread> callers;
  const auto gather = [&](Transaction&) {
    for (size_t i = 0; i < bodies.size(); ++i) {
      callers.emplace_back([&, i] { outcomes[i] = store.Transact("p", bodies[i], {"count"}); });
      while (store.queue_depth() <= i) std::this_thread::yield();
    }
    return absl::OkStatus();
  };
  store.Transact("p", gather).IgnoreError();
  callers.clear();
  return outcomes;
}

// A new place for a store, and a way into it behind the store's back.
class Place {
 public:
  explicit Place(std::string kind) : kind_(std::move(kind)) {
    const std::string name = absl::StrCat("store", std::random_device()());
    folder_ = std::filesystem::path(testing::TempDir()) / name;
    location_ = kind_ == "Memory" ? "memory" : (folder_ / "new" / "state.db").string();
    if (!is_postgresql()) return;
    location_ = absl::StrCat(PostgresqlUrl(), "&options=-csearch_path%3D", name);
    Sql("CREATE SCHEMA " + name);
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() { std::filesystem::remove_all(folder_); }

  bool is_postgresql() const { return kind_ == "PostgreSQL"; }
  const std::string& location() const { return location_; }
  std::string table() const { return is_postgresql() ? "tensorand_records" : "records"; }
  std::unique_ptr<Store> Open() const { return OpenStore(location_).value(); }

  // On PostgreSQL, returns the first value of the answer.
  std::string Sql(const std::string& sql) const {
    if (is_postgresql()) {
      const std::unique_ptr<PGconn, decltype(&PQfinish)> connection(PQconnectdb(location_.c_str()),
                                                                    PQfinish);
      const std::unique_ptr<PGresult, decltype(&PQclear)> result(
          PQexec(connection.get(), sql.c_str()), PQclear);
      EXPECT_STREQ(PQerrorMessage(connection.get()), "");
      return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
    }
    sqlite3* database = nullptr;
    sqlite3_open(location_.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK) << sql;
    sqlite3_close(database);
    return "";
  }

  // Differs after any write.
  std::string Snapshot() const {
    if (is_postgresql()) {
      return Sql(R"(SELECT string_agg(query_to_xml('SELECT xmin, * FROM ' || tablename, true, false,
                    '')::text, '' ORDER BY tablename) FROM pg_tables
                    WHERE schemaname = current_schema())");
    }
    return (std::ostringstream() << std::ifstream(location_, std::ios::binary).rdbuf()).str();
  }

  void ExpectRefusedUntouched(StatusCode code, const std::string& cause) const {
    const std::string before = Snapshot();
    const absl::Status status = OpenStore(location_).status();
    EXPECT_THAT(status, FailsWith(code, "state: "));
    EXPECT_THAT(status.message(), HasSubstr(cause));
    EXPECT_TRUE(Snapshot() == before);
  }

 private:
  std::string kind_;
  std::filesystem::path folder_;
  std::string location_;
};

class AnyStore : public testing::TestWithParam<std::string> {
 protected:
  Place place_{GetParam()};
  std::unique_ptr<Store> store_ = place_.Open();
};
class DurableStore : public AnyStore {};
class SharedStore : public AnyStore {};

std::string NameOf(const testing::TestParamInfo<std::string>& kind) { return kind.param; }
INSTANTIATE_TEST_SUITE_P(, AnyStore, testing::ValuesIn(AndPostgresql({"Memory", "SQLite"})),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(, DurableStore, testing::ValuesIn(AndPostgresql({"SQLite"})), NameOf);
INSTANTIATE_TEST_SUITE_P(, SharedStore, testing::ValuesIn(AndPostgresql({})), NameOf);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SharedStore);

TEST_P(AnyStore, KeepsAnyBytes) {
  const Contents contents = {{std::string("a\0b", 3), std::string("\0\xFF\\x00", 6)},
                             {"a", ""},
                             {"'); DROP TABLE records; --", "{\"$1\",NULL}"},
                             {"\xFE\x80", std::string(3 << 20, '\x80')}};
  for (const auto& [key, value] : contents) ASSERT_THAT(Put(*store_, key, value), IsOk());
  EXPECT_TRUE(All(*store_) == contents);
}

TEST_P(AnyStore, AgreesWithAMap) {
  std::mt19937 random(7);
  const auto any_key = [&] {
    std::string key(1 + random() % 3, '\0');
    for (char& byte : key) byte = "\0a\x80\xFE"[random() % 4];
    return key;
  };
  Contents model;
  const auto step = [&](Transaction& transaction, Contents& draft) {
    const std::string key = any_key();
    const auto action = random() % 4;
    if (action == 0) {
      transaction.Put(key, draft[key] = absl::StrCat(random()));
    } else if (action == 1) {
      draft.erase(key);
      transaction.Erase(key);
    } else if (action == 2) {
      const std::string other = any_key();
      EXPECT_THAT(transaction.Prefetch(Keys{other, other}), IsOk());
      EXPECT_EQ(transaction.Get(key).value(),
                draft.contains(key) ? std::optional(draft[key]) : std::nullopt);
    } else {
      const std::string end = any_key();
      const size_t limit = random() % 6;
      std::vector<Entry> expected;
      for (const auto& [other, value] : draft) {
        if (key <= other && other < end && expected.size() < limit) {
          expected.push_back({other, value});
        }
      }
      EXPECT_EQ(transaction.Scan(key, end, limit).value(), expected);
    }
  };
  const auto body = [&](Transaction& transaction) {
    Contents draft = model;
    for (int i = 0; i < 12; ++i) step(transaction, draft);
    if (random() % 3 == 0) return absl::AbortedError("");
    model = draft;
    return absl::OkStatus();
  };
  for (int round = 0; round < 60; ++round) {
    RunAsGroup(*store_, {1 + random() % 4, body});
    ASSERT_EQ(All(*store_), model) << round;
  }
}

TEST_P(AnyStore, CommitsAGroupOnceAndLeavesOutItsFailures) {
  std::vector<size_t> commits;
  store_->set_observer([&](const GroupReport& group) {
    if (group.wrote) commits.push_back(group.callers);
  });
  const auto refuse = [](Transaction& transaction) {
    transaction.Put("count", "100");
    transaction.Put("other", "");
    return absl::NotFoundError("no");
  };
  EXPECT_THAT(RunAsGroup(*store_, {Increment, refuse, Increment}),
              ElementsAre(IsOk(), FailsWith(StatusCode::kNotFound, "no"), IsOk()));
  EXPECT_EQ(All(*store_), (Contents{{"count", "2"}}));
  EXPECT_THAT(commits, ElementsAre(3));
}

void IncrementFromThreads(const std::vector<Store*>& stores, int times) {
  std::vector<std::jthread> threads;
  threads.reserve(stores.size());
  for (Store* store : stores) {
    threads.emplace_back([=] {
      for (int i = 0; i < times; ++i) EXPECT_THAT(store->Transact("p", Increment), IsOk());
    });
  }
}

TEST_P(AnyStore, SerialisesThreads) {
  IncrementFromThreads(std::vector(16, store_.get()), 50);
  EXPECT_EQ(All(*store_)["count"], "800");
}

TEST_P(AnyStore, KeepsEachOfManyPartitionsSerial) {
  {
    std::array<std::jthread, 12> threads;
    for (size_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::jthread([&, t] {
        for (size_t i = 0; i < 30; ++i) {
          const std::string name = absl::StrCat((t + i) % 3);
          const auto lengthen = [&](Transaction& transaction) {
            transaction.Put(name, transaction.Get(name)->value_or("") + "x");
            return absl::OkStatus();
          };
          EXPECT_THAT(store_->Transact(name, lengthen), IsOk());
        }
      });
    }
  }
  const std::string all(120, 'x');
  EXPECT_EQ(All(*store_), (Contents{{"0", all}, {"1", all}, {"2", all}}));
}

TEST_P(DurableStore, OutlivesItsProcess) {
  ASSERT_THAT(Put(*store_, "kept"), IsOk());
  store_.reset();
  EXPECT_EQ(All(*place_.Open()), (Contents{{"kept", "v"}}));
}

TEST_P(DurableStore, RefusesANewerSchema) {
  store_.reset();
  place_.Sql(place_.is_postgresql() ? "UPDATE tensorand_schema SET version = 99"
                                    : "PRAGMA user_version = 99");
  place_.ExpectRefusedUntouched(StatusCode::kFailedPrecondition, "version 99 is from a newer");
}

TEST_P(DurableStore, RefusesADamagedRecordOnAnyPage) {
  const auto fill = [](Transaction& transaction) {
    for (int i = 10'000; i < 15'000; ++i) transaction.Put(absl::StrCat("k", i), "value");
    return absl::OkStatus();
  };
  ASSERT_THAT(store_->Transact("p", fill), IsOk());
  store_.reset();
  // A sound value under another key is damage too.
  place_.Sql(absl::StrCat("UPDATE ", place_.table(), " SET value = (SELECT value FROM ",
                          place_.table(), " ORDER BY key LIMIT 1) WHERE key = (SELECT key FROM ",
                          place_.table(), " ORDER BY key LIMIT 1 OFFSET 4999)"));
  place_.ExpectRefusedUntouched(StatusCode::kDataLoss, "record k14999 is damaged");
}

TEST_P(DurableStore, RefusesAMissingTable) {
  store_.reset();
  place_.Sql("DROP TABLE " + place_.table());
  place_.ExpectRefusedUntouched(StatusCode::kDataLoss, "is damaged");
}

TEST_P(SharedStore, SerialisesReplicas) {
  const std::unique_ptr<Store> second = place_.Open();
  const std::unique_ptr<Store> third = place_.Open();
  IncrementFromThreads({store_.get(), second.get(), third.get(), store_.get(), third.get()}, 100);
  EXPECT_EQ(All(*second)["count"], "500");
}

TEST_P(SharedStore, IsCreatedOnceByReplicasThatStartTogether) {
  const Place fresh(GetParam());
  {
    std::array<std::jthread, 6> replicas;
    for (std::jthread& replica : replicas) {
      replica = std::jthread([&] { EXPECT_THAT(fresh.Open()->Transact("p", Increment), IsOk()); });
    }
  }
  EXPECT_EQ(All(*fresh.Open())["count"], "6");
}

constexpr const char* kEndSessions =
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
    "WHERE application_name = 'tensorand'";

TEST_P(SharedStore, ReplacesASessionThatEnded) {
  place_.Sql(kEndSessions);
  EXPECT_THAT(store_->Transact("p", Increment), IsOk());
  const auto cut = [&](Transaction& transaction) {
    place_.Sql(kEndSessions);
    return Increment(transaction);
  };
  EXPECT_THAT(store_->Transact("p", cut),
              FailsWith(StatusCode::kUnavailable, "state: PostgreSQL: "));
  EXPECT_EQ(All(*store_)["count"], "1");
}

TEST_P(SharedStore, TakesTheLockFromAFrozenReplica) {
  const std::unique_ptr<Store> other = place_.Open();
  const auto freeze = [&](Transaction& transaction) {
    TENSORAND_RETURN_IF_ERROR(Increment(transaction));
    EXPECT_THAT(Put(*other, "count", "10"), IsOk());
    return absl::OkStatus();
  };
  EXPECT_THAT(store_->Transact("p", freeze), FailsWith(StatusCode::kUnavailable, "state: "));
  EXPECT_EQ(All(*store_)["count"], "10");
}

TEST_P(SharedStore, LetsOtherPartitionsCommitWhileOneIsLocked) {
  const std::unique_ptr<Store> other = place_.Open();
  std::jthread blocked;
  const auto hold = [&](Transaction& transaction) {
    blocked = std::jthread([&] { EXPECT_THAT(other->Transact("p", Increment), IsOk()); });
    while (place_.Sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "0") {
      std::this_thread::yield();
    }
    const auto write = [](Transaction& beside) {
      beside.Put("beside", "");
      return absl::OkStatus();
    };
    EXPECT_THAT(other->Transact("q", write), IsOk());
    return Increment(transaction);
  };
  EXPECT_THAT(store_->Transact("p", hold), IsOk());
  blocked.join();
  EXPECT_EQ(All(*store_), (Contents{{"beside", ""}, {"count", "2"}}));
}

TEST_P(SharedStore, StopsWritingOnceANewerReplicaHasUpgradedIt) {
  place_.Sql("UPDATE tensorand_schema SET version = 99");
  EXPECT_THAT(Put(*store_, "late"),
              FailsWith(StatusCode::kUnavailable, "state: schema version 99"));
  EXPECT_EQ(place_.Sql("SELECT count(*) FROM tensorand_records WHERE key = 'late'"), "0");
}

TEST_P(SharedStore, DoesNotStartAfreshWhenItsTablesVanish) {
  place_.Sql("DROP TABLE tensorand_schema, tensorand_records");
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(Put(*store_, "key"), FailsWith(StatusCode::kUnavailable, "state: "));
  }
  EXPECT_EQ(place_.Snapshot(), "");
}

TEST(Sqlite, RefusesASecondServerUntilTheFirstHasGone) {
  const Place place("SQLite");
  for (int start = 0; start < 2; ++start) {  // The file is new, and then it is not.
    const std::unique_ptr<Store> first = place.Open();
    EXPECT_THAT(OpenStore(place.location()),
                FailsWith(StatusCode::kFailedPrecondition, "state: the file is in use"));
    EXPECT_THAT(Put(*first, "key"), IsOk());
  }
}

TEST(Sqlite, RefusesFilesThatAreNotItsOwn) {
  const Place place("SQLite");
  ASSERT_THAT(Put(*place.Open(), "key", std::string(20'000, 'x')), IsOk());
  std::filesystem::resize_file(place.location(), 3 * 4096);
  place.ExpectRefusedUntouched(StatusCode::kDataLoss, place.location());

  std::ofstream(place.location()) << "listen = \"127.0.0.1:50051\"\n";
  place.ExpectRefusedUntouched(StatusCode::kDataLoss, "the file is damaged");

  std::filesystem::remove(place.location());
  std::filesystem::remove(place.location() + "-receipt");
  place.Sql("CREATE TABLE records (anything)");
  place.ExpectRefusedUntouched(StatusCode::kFailedPrecondition, "another program's database");
}

TEST(Sqlite, FailsCleanlyOnAFullDiskAndResumes) {
  const Place place("SQLite");
  const std::unique_ptr<Store> store = place.Open();
  ASSERT_THAT(Put(*store, "small"), IsOk());
  const std::string large(1 << 20, 'x');
  {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const absl::Cleanup make_room = [&] { setrlimit(RLIMIT_FSIZE, &usual); };
    const rlimit tight{.rlim_cur = 1 << 18, .rlim_max = usual.rlim_max};
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    setrlimit(RLIMIT_FSIZE, &tight);
    EXPECT_THAT(Put(*store, "large", large),
                FailsWith(StatusCode::kResourceExhausted, "state: the disk is full"));
    EXPECT_EQ(All(*store).size(), 1);
  }
  EXPECT_THAT(Put(*store, "large", large), IsOk());
}

// Loses every commit, and reads nothing.
class FailingStorage final : public Storage {
 public:
  absl::StatusOr<BeginReply> Begin(BeginRequest request) override {
    return BeginAlone(*this, std::move(request));
  }
  absl::StatusOr<Values> Get(Keys keys) override { return Values(keys.size()); }
  absl::StatusOr<std::vector<Entry>> Scan(std::string /*begin*/, std::string /*end*/,
                                          size_t /*limit*/) override {
    return std::vector<Entry>{};
  }
  absl::Status Commit(std::vector<Write> /*writes*/) override {
    return absl::UnavailableError("lost");
  }
};

TEST(Store, TellsAReaderOfALostCommitThatItSaw) {
  Store store(std::make_unique<FailingStorage>());
  const auto read = [](Transaction& transaction) { return transaction.Get("count").status(); };
  EXPECT_THAT(RunAsGroup(store, {Increment, read}),
              testing::Each(FailsWith(StatusCode::kUnavailable, "lost")));
}

TEST(OpenStore, RefusesMistypedUrlsWithoutRepeatingThePassword) {
  for (const char* url : {
           "postgresql://user:hun@ter2@127.0.0.1/db",
           "postgresql://user:hun/ter2@127.0.0.1/db",
           "postgresql://user:hun%zzter2@127.0.0.1/db",
           "postgresql://user:hunter2@[::1/db",
           "postgresql://127.0.0.1:hunter2/db",
           "postgresql://127.0.0.1?password=hun@ter2",
           "postgresql://127.0.0.1/db?password=hun&ter2",
           "postgresql:/user:hunter2@127.0.0.1/db",
           "postgresql+psycopg://user:hunter2@127.0.0.1/db",
           "host=127.0.0.1 password=hunter2",
       }) {
    const absl::Status status = OpenStore(url).status();
    EXPECT_THAT(status, Refuses("state")) << url;
    EXPECT_THAT(status.message(), Not(testing::ContainsRegex("hun|ter2")));
  }
  EXPECT_THAT(OpenStore(" \n"), Refuses("state"));
}

}  // namespace
}  // namespace tensorand::server
