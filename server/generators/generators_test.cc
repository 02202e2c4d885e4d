#include "server/generators/generators.h"

#include <map>
#include <random>
#include <thread>

#include "kernels/dispatch/fork.h"
#include "kernels/testing/matchers.h"
#include "server/generators/keys.h"
#include "server/generators/repair.h"
#include "server/generators/reserver.h"
#include "server/generators/sweep.h"
#include "server/store/memory_storage.h"

namespace tensorand::server {
namespace {

using ::absl::StatusCode;
using ::tensorand::test::FailsWith;
using ::tensorand::test::IsOk;

constexpr int64_t kLong = 1'000'000;  // too many words to step through inside a transaction

// Moves by one for each element. If it is sequential, a test can act while a long draw runs.
class CountingStream final : public Stream {
 public:
  CountingStream(std::string_view name, const std::function<void()>* during_long_draw)
      : Stream({.name = name}), during_long_draw_(during_long_draw) {}

  absl::Status ValidatePosition(const Position&) const override { return absl::OkStatus(); }
  absl::Status Validate(const Recipe&) const override { return absl::OkStatus(); }
  absl::StatusOr<Position> SkipAhead(const Position& position) const override { return position; }

  Cost CostOf(const Recipe& recipe) const override {
    return {.sequential_words = during_long_draw_ != nullptr ? Words(recipe) : 0};
  }

  absl::StatusOr<Position> Advance(const State& state, const Recipe& recipe,
                                   const StopToken& stop) const override {
    if (CostOf(recipe).sequential_words >= kLong) (*during_long_draw_)();
    if (Words(recipe) >= kLong) TENSORAND_RETURN_IF_ERROR(stop.Check());
    return Position{state.position.offset + Words(recipe)};
  }

 private:
  static uint64_t Words(const Recipe& recipe) { return ElementCount(recipe.tensor.shape); }

  const std::function<void()>* during_long_draw_;
};

// Can lose a commit, or only the news of it. Each transaction is another writer's.
class UnreliableStorage final : public Storage {
 public:
  enum class Fault : uint8_t { kNone, kLoseCommit, kLoseAnswer };

  absl::StatusOr<BeginReply> Begin(BeginRequest request) override {
    TENSORAND_ASSIGN_OR_RETURN(BeginReply reply, inner_->Begin(std::move(request)));
    reply.time = time + jump;
    reply.writers = 3;
    reply.writer = writer_ = (writer_ + 1) % reply.writers;
    return reply;
  }
  absl::StatusOr<Values> Get(Keys keys) override {
    for (const std::string& key : keys) unannounced += key.front();
    return inner_->Get(std::move(keys));
  }
  absl::StatusOr<std::vector<Entry>> Scan(std::string begin, std::string end,
                                          size_t limit) override {
    return inner_->Scan(std::move(begin), std::move(end), limit);
  }
  absl::Status Commit(std::vector<Write> writes) override {
    const Fault now = std::exchange(fault, Fault::kNone);
    if (now != Fault::kLoseCommit) TENSORAND_RETURN_IF_ERROR(inner_->Commit(std::move(writes)));
    return now == Fault::kNone ? absl::OkStatus() : absl::UnavailableError("state: lost");
  }

  absl::Time time = absl::FromUnixSeconds(1'800'000'000);
  absl::Duration jump;         // of the clock, with no time passing
  Fault fault = Fault::kNone;  // of the next commit
  std::string unannounced;     // the first letter of each key that was read without a hint

 private:
  std::unique_ptr<Storage> inner_ = MakeMemoryStorage();
  int writer_ = 0;
};

absl::Status AdmitAll(size_t /*position*/, const Recipe& /*recipe*/) { return absl::OkStatus(); }

ReservationRequest Of(int64_t elements, std::optional<int64_t> index = std::nullopt) {
  return {.tensor = {Uniform{}, {elements}}, .index = index};
}

Caller Who(std::string request_id = "", std::string space = "space") {
  return {"owner", std::move(space), std::move(request_id), absl::Minutes(5)};
}

class GeneratorsTest : public testing::Test {
 protected:
  GeneratorsTest() {
    registry_.AddStream(std::make_unique<CountingStream>("native", nullptr));
    registry_.AddStream(std::make_unique<CountingStream>("sequential", &during_long_draw_));
    for (const std::string_view stream : {"native", "sequential"}) {
      registry_.AddKernels(stream, Uniform::kName, kFloatDTypes, kCpuBackend, nullptr);
    }
  }

  // Returns the offset at which the draw starts.
  static absl::StatusOr<uint64_t> Draw(Reserver& reserver, const ReservationRequest& draw,
                                       const Caller& caller = Who()) {
    TENSORAND_ASSIGN_OR_RETURN(const Reserved reserved,
                               reserver.Reserve(caller, {&draw, 1}, AdmitAll));
    return reserved.recipes.front().start.position.offset;
  }
  absl::StatusOr<uint64_t> Draw(const ReservationRequest& draw, const Caller& caller = Who()) {
    return Draw(reserver_, draw, caller);
  }

  absl::Status In(absl::FunctionRef<absl::Status(NamespaceTransaction&)> body,
                  const Caller& caller = Who()) {
    return generators_.Within(
        caller, [&](MeteredTransaction&, NamespaceTransaction& space) { return body(space); });
  }

  void SeedSequential() {
    ASSERT_THAT(In([](NamespaceTransaction& space) { return space.SeedAll({{"sequential"}}); }),
                IsOk());
  }

  std::map<std::string, std::string> Stored() {
    std::map<std::string, std::string> stored;
    const auto read = [&](Transaction& transaction) {
      for (const auto& [key, value] : std::vector(*transaction.Scan("", "z", 100'000))) {
        stored[key] = value;
      }
      return absl::OkStatus();
    };
    EXPECT_THAT(store_.Transact(kNoPartition, read), IsOk());
    return stored;
  }

  // The owner is charged for exactly what is stored, less the records that do the counting.
  void ExpectFairCharges() {
    auto stored = Stored();
    UsageRecord usage;
    for (int writer = 0; writer < 3; ++writer) {
      const auto term =
          MeteredTransaction::Decode<UsageRecord>(stored[keys::Usage("owner", writer)]);
      usage.set_bytes(usage.bytes() + term->bytes());
      usage.set_namespaces(usage.namespaces() + term->namespaces());
    }
    int64_t bytes = 0;
    int64_t namespaces = 0;
    for (const auto& [key, value] : stored) {
      if (key[0] != 'c' && key[0] != 'u') bytes += std::ssize(key) + std::ssize(value);
      if (key[0] == 'n') ++namespaces;
    }
    EXPECT_EQ(usage.bytes(), bytes);
    EXPECT_EQ(usage.namespaces(), namespaces);
  }

  std::function<void()> during_long_draw_ = [] {};
  Quota quota_;
  Registry registry_;
  UnreliableStorage* storage_ = new UnreliableStorage();
  absl::Time& now_ = storage_->time;
  Store store_{std::unique_ptr<Storage>(storage_),
               {.prefetches = true, .uptime = [this] { return now_ - absl::UnixEpoch(); }}};
  Generators generators_{store_, registry_, {.max_states = 6, .quota_of = [this](std::string_view) {
                                               return quota_;
                                             }}};
  Reserver reserver_{generators_};
  Reserver replica_{generators_};  // shares the store, but not the locks
};

// One generator: a list of states and a current index.
struct ModelGenerator {
  std::map<int64_t, State> states;
  std::map<uint64_t, int64_t> child_of_seed;
  int64_t current = 0;
  int64_t next = 1;
};

TEST_F(GeneratorsTest, StateCallsAgreeWithAModel) {
  std::mt19937 random(11);
  State initial{.seed = 1};
  std::map<std::string, ModelGenerator> model;
  ASSERT_THAT(In([&](NamespaceTransaction& space) { return space.SeedAll(initial); }), IsOk());
  for (int step = 0; step < 3000; ++step) {
    const std::string device = random() % 2 == 0 ? "cpu" : "gpu:1";
    ModelGenerator& expected = model[device];
    if (expected.states.empty()) expected.states[0] = initial;
    const int64_t index =
        random() % 4 == 0
            ? static_cast<int64_t>(random() % (expected.next + 1))
            : std::next(expected.states.begin(), random() % expected.states.size())->first;
    const bool known = expected.states.contains(index);
    const bool full = expected.states.size() == 6;
    const State state{.seed = random() % 3, .position = {random() % 100}};
    StatusCode code = known ? StatusCode::kOk : StatusCode::kNotFound;
    const auto check = [&](const absl::Status& status) {
      EXPECT_EQ(status.code(), code) << step << ": " << status;
      return status.ok();
    };
    ASSERT_THAT(
        In([&](NamespaceTransaction& space) { return space.Get(device, std::nullopt).status(); }),
        IsOk());

    switch (random() % 8) {
      case 0: {
        ReservationRequest draw = Of(3, index);
        draw.generator = *DeviceName::Parse(device);
        const absl::StatusOr<uint64_t> start = Draw(draw, Who(absl::StrCat("id", step)));
        if (!check(start.status())) break;
        EXPECT_EQ(*start, std::exchange(expected.states[index].position.offset, *start + 3));
        break;
      }
      case 1:
        if (check(
                In([&](NamespaceTransaction& space) { return space.Set(device, index, state); }))) {
          expected.states[index] = state;
        }
        break;
      case 2:
        code = full ? StatusCode::kResourceExhausted : StatusCode::kOk;
        if (check(In([&](NamespaceTransaction& space) {
              return space.Register(device, state).status();
            }))) {
          expected.states[expected.current = expected.next++] = state;
        }
        break;
      case 3:
        if (check(In([&](NamespaceTransaction& space) { return space.Switch(device, index); }))) {
          expected.current = index;
        }
        break;
      case 4:
        if (index == expected.current) code = StatusCode::kFailedPrecondition;
        if (check(In([&](NamespaceTransaction& space) { return space.Drop(device, index); }))) {
          expected.states.erase(index);
        }
        break;
      case 5: {
        const uint64_t seed = known ? ChildSeed(expected.states[index].seed, "label") : 0;
        const bool restart = random() % 2 == 0;
        const auto earlier = expected.child_of_seed.find(seed);
        const bool was_made = earlier != expected.child_of_seed.end();
        const bool lives = was_made && expected.states.contains(earlier->second);
        if (known && !lives && full) code = StatusCode::kResourceExhausted;
        if (known && !lives && was_made && !restart) code = StatusCode::kFailedPrecondition;
        absl::StatusOr<int64_t> child;
        const auto fork = [&](NamespaceTransaction& space) {
          return (child = space.Fork(device, index, "label", restart)).status();
        };
        if (!check(In(fork))) break;
        if (!lives) expected.child_of_seed[seed] = expected.next++;
        if (!lives || restart) expected.states[expected.child_of_seed[seed]] = {.seed = seed};
        EXPECT_EQ(*child, expected.child_of_seed[seed]);
        break;
      }
      case 6:
        initial = state;
        ASSERT_THAT(In([&](NamespaceTransaction& space) { return space.SeedAll(state); }), IsOk());
        for (auto& [name, generator] : model) generator.states[generator.current] = state;
        break;
      default:
        now_ += absl::Seconds(30);
        ASSERT_THAT(Sweep(generators_), IsOk());
    }

    absl::StatusOr<std::vector<Slot>> slots;
    ASSERT_THAT(In([&](NamespaceTransaction& space) {
                  return (slots = space.List(device, 0, 100)).status();
                }),
                IsOk());
    std::map<int64_t, State> states;
    for (const Slot& slot : *slots) {
      states[slot.index] = slot.state;
      ASSERT_EQ(slot.current, slot.index == expected.current) << step;
    }
    ASSERT_TRUE(states == expected.states) << step;
  }
  ExpectFairCharges();
}

TEST_F(GeneratorsTest, ARequestIdHoldsInItsNamespaceUntilItsTime) {
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 0);
  now_ += absl::Minutes(5) - absl::Microseconds(1);
  ASSERT_THAT(Sweep(generators_), IsOk());
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 0);
  EXPECT_THAT(Draw(Of(6), Who("id")), FailsWith(StatusCode::kAlreadyExists, "request_id: "));
  EXPECT_THAT(Draw(Of(6), Who("id", "other")), IsOk());

  // Used again before the sweep has come, the id must not be swept at its old time.
  now_ += absl::Microseconds(1);
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 5);
  ASSERT_THAT(Sweep(generators_), IsOk());
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 5);
  ExpectFairCharges();
}

TEST_F(GeneratorsTest, ACommitOfUnknownOutcomeIsSettledByItsRequestId) {
  using enum UnreliableStorage::Fault;
  uint64_t next = 0;
  for (const auto fault : {kLoseCommit, kLoseAnswer}) {
    const Caller caller = Who(absl::StrCat("id", next));
    storage_->fault = fault;
    EXPECT_THAT(Draw(Of(5), caller), FailsWith(StatusCode::kUnavailable, "state: "));
    EXPECT_EQ(Draw(Of(5), caller).value(), std::exchange(next, next + 5));
  }
  EXPECT_EQ(Draw(Of(1)).value(), 10);
}

// On PostgreSQL each such read would be a round trip.
TEST_F(GeneratorsTest, ADrawAndItsSweepAnnounceTheirKeys) {
  ASSERT_THAT(Draw(Of(1), Who("id")), IsOk());
  now_ += absl::Hours(1);
  ASSERT_THAT(Sweep(generators_), IsOk());
  EXPECT_THAT(storage_->unannounced, testing::MatchesRegex("[^rx]+"));
}

TEST_F(GeneratorsTest, ABatchIsReservedWholeOrNotAtAll) {
  ASSERT_THAT(Draw(Of(1)), IsOk());
  const auto before = Stored();
  EXPECT_THAT(reserver_.Reserve(Who("id"), std::vector{Of(2), Of(3, 9)}, AdmitAll),
              FailsWith(StatusCode::kNotFound, "draws[1].index: "));
  const auto admit_one = [](size_t position, const Recipe&) {
    return position == 0 ? absl::OkStatus() : absl::ResourceExhaustedError("server: full");
  };
  const std::vector batch{Of(2), Of(3, 0)};  // one state, named in two ways
  EXPECT_THAT(reserver_.Reserve(Who("id"), batch, admit_one),
              FailsWith(StatusCode::kResourceExhausted, "draws[1].server: "));
  EXPECT_EQ(Stored(), before);
  EXPECT_EQ(reserver_.Reserve(Who("id"), batch, AdmitAll)->recipes[1].start.position.offset, 3);
  EXPECT_EQ(Draw(Of(1)).value(), 6);
}

TEST_F(GeneratorsTest, ALongDrawStartsAgainIfAReplicaMovesItsState) {
  SeedSequential();
  int runs = 0;
  during_long_draw_ = [&] {
    if (++runs == 1) {
      EXPECT_EQ(Draw(replica_, Of(7)).value(), 0);  // which needs the store to be free
    }
  };
  EXPECT_EQ(Draw(Of(kLong)).value(), 7);
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(Draw(Of(1)).value(), kLong + 7);
}

TEST_F(GeneratorsTest, ALongDrawIsSpoiltOnlyOnce) {
  SeedSequential();
  Caller impatient = Who();
  impatient.stop = StopToken([] { return absl::CancelledError("gone"); });
  std::vector<bool> got_in;
  during_long_draw_ = [&] { got_in.push_back(Draw(replica_, Of(7), impatient).ok()); };
  EXPECT_EQ(Draw(Of(kLong)).value(), 7);
  EXPECT_THAT(got_in, testing::ElementsAre(true, false));
  EXPECT_EQ(Draw(replica_, Of(1), impatient).value(), kLong + 7);
}

TEST_F(GeneratorsTest, ACancelledLongDrawChangesNothing) {
  SeedSequential();
  Caller caller = Who("id");
  caller.stop = StopToken([] { return absl::CancelledError("gone"); });
  EXPECT_THAT(Draw(Of(kLong), caller), FailsWith(StatusCode::kCancelled, "gone"));
  EXPECT_EQ(Draw(Of(1), Who("id")).value(), 0);
}

TEST_F(GeneratorsTest, ThreadsOnTwoReplicasTileAStream) {
  SeedSequential();
  during_long_draw_ = [] { std::this_thread::yield(); };
  constexpr int kThreads = 8;
  constexpr int kDraws = 100;
  const auto size_of = [](int draw) { return draw % 5 == 0 ? kLong : 1 + draw; };
  std::vector<std::vector<uint64_t>> starts(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int t = 0; t < kThreads; ++t) {
      threads.emplace_back([&, t] {
        for (int i = 0; i < kDraws; ++i) {  // Each id is sent to both replicas.
          const Caller caller = Who(absl::StrCat(t / 2, "/", i));
          starts[t].push_back(*Draw(t % 2 == 0 ? reserver_ : replica_, Of(size_of(i)), caller));
        }
      });
    }
  }
  std::map<uint64_t, int64_t> sizes;
  for (int t = 0; t < kThreads; t += 2) {
    EXPECT_EQ(starts[t], starts[t + 1]);
    for (int i = 0; i < kDraws; ++i) EXPECT_TRUE(sizes.emplace(starts[t][i], size_of(i)).second);
  }
  uint64_t end = 0;
  for (const auto& [start, size] : sizes) ASSERT_EQ(start, std::exchange(end, start + size));
  EXPECT_EQ(Draw(Of(1)).value(), end);
}

TEST_F(GeneratorsTest, AFullQuotaKeepsLiveIdsAndClearsAsTheyExpire) {
  quota_ = {.namespaces = 1, .stored_bytes = 2000};
  uint64_t draws = 0;
  while (Draw(Of(1), Who(absl::StrCat("id", draws))).ok()) ++draws;
  ASSERT_GT(draws, 1);
  EXPECT_THAT(Draw(Of(1), Who("one more")), FailsWith(StatusCode::kResourceExhausted, "quota: "));
  EXPECT_THAT(Draw(Of(1), Who("", "other")), FailsWith(StatusCode::kResourceExhausted, "quota: "));
  EXPECT_EQ(Draw(Of(1), Who("id0")).value(), 0);
  now_ += absl::Minutes(5);
  ASSERT_THAT(Sweep(generators_), IsOk());
  EXPECT_EQ(Draw(Of(1), Who("one more")).value(), draws);
}

TEST_F(GeneratorsTest, DeletedAndExpiredNamespacesLeaveNothing) {
  for (int i = 0; i < 300; ++i) {  // more than one step of the sweep
    ReservationRequest draw = Of(1);
    draw.generator = *DeviceName::Parse(absl::StrCat("gpu:", i % 200));
    ASSERT_THAT(Draw(draw, Who(absl::StrCat(i), "deleted")), IsOk());
  }
  ASSERT_THAT(Draw(Of(4), Who("id")), IsOk());
  const int64_t soon = absl::ToUnixMicros(now_ + absl::Seconds(1));
  ASSERT_THAT(In([&](NamespaceTransaction& space) { return space.ExpireAt(soon); }), IsOk());
  now_ += absl::Seconds(1);
  EXPECT_EQ(Draw(Of(9), Who("id")).value(), 0);  // a new namespace, in which the id is free
  ASSERT_THAT(In([&](NamespaceTransaction& space) { return space.ExpireAt(soon + 1); }), IsOk());

  EXPECT_THAT(generators_.DeleteNamespace(Who("bye", "deleted")), IsOk());
  EXPECT_THAT(generators_.DeleteNamespace(Who("bye", "deleted")), IsOk());
  EXPECT_THAT(generators_.DeleteNamespace(Who("", "deleted")),
              FailsWith(StatusCode::kNotFound, "namespace: "));
  now_ += absl::Hours(1);
  ASSERT_THAT(Sweep(generators_), IsOk());
  for (const auto& [key, value] : Stored()) EXPECT_THAT(key[0], testing::AnyOf('c', 'u'));
  ExpectFairCharges();
}

TEST_F(GeneratorsTest, DeletingANamespaceFreesItsIdsButNotThoseOfItsSuccessor) {
  for (int i = 0; i < 600; ++i) ASSERT_THAT(Draw(Of(1), Who(absl::StrCat(i))), IsOk());
  ASSERT_THAT(generators_.DeleteNamespace(Who()), IsOk());
  for (int i = 0; i < 300; ++i) ASSERT_EQ(Draw(Of(2), Who(absl::StrCat(2 * i))).value(), 2 * i);
  ASSERT_THAT(Sweep(generators_), IsOk());
  EXPECT_EQ(std::ranges::count(Stored(), 'r', [](const auto& entry) { return entry.first[0]; }),
            300);
  EXPECT_EQ(Draw(Of(2), Who("598")).value(), 598);
  ExpectFairCharges();
}

TEST_F(GeneratorsTest, AJumpOfTheClockEndsNothingEarly) {
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 0);
  storage_->jump = absl::Hours(2);
  now_ += absl::Minutes(4);
  ASSERT_THAT(Sweep(generators_), IsOk());
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 0);
  now_ += absl::Minutes(1);
  EXPECT_EQ(Draw(Of(5), Who("id")).value(), 5);
}

TEST_F(GeneratorsTest, ABatchsIdIsAsSmallAsOneDraws) {
  SeedSequential();
  const std::vector batch(5000, Of(3));
  ASSERT_THAT(reserver_.Reserve(Who("id"), batch, AdmitAll), IsOk());
  for (const auto& [key, value] : Stored()) EXPECT_LT(value.size(), 120);
  EXPECT_EQ(reserver_.Reserve(Who("id"), batch, AdmitAll)->recipes.back().start.position.offset,
            14'997);
}

TEST_F(GeneratorsTest, AnIdOverManyStatesIsKeptInPieces) {
  std::vector batch(400, Of(3));
  for (int i = 0; i < 400; ++i) batch[i].generator = *DeviceName::Parse(absl::StrCat("gpu:", i));
  const Reserved first = *reserver_.Reserve(Who("id"), batch, AdmitAll);
  for (const auto& [key, value] : Stored()) EXPECT_LT(value.size(), 3100);
  const Reserved again = *reserver_.Reserve(Who("id"), batch, AdmitAll);
  for (int i = 0; i < 400; ++i) EXPECT_TRUE(again.recipes[i].start == first.recipes[i].start);
  now_ += absl::Minutes(5);
  EXPECT_EQ(reserver_.Reserve(Who("id"), batch, AdmitAll)->recipes[399].start.position.offset, 3);
  ExpectFairCharges();
}

TEST_F(GeneratorsTest, ARepeatAfterAReseedIsOnlyForACallerWhoDidNotMakeIt) {
  Caller caller = Who("id");
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Draw(Of(3), caller).value(), 0);
  int64_t revision = 0;
  const auto set = [&](NamespaceTransaction& space) {
    const absl::Status status = space.Set("cpu", 0, {.position = {50}});
    revision = space.record().revision();
    return status;
  };
  ASSERT_THAT(In(set), IsOk());
  EXPECT_THAT(Draw(Of(3), caller), FailsWith(StatusCode::kAlreadyExists, "request_id: "));
  caller.revision = revision;
  EXPECT_THAT(Draw(Of(3), caller), FailsWith(StatusCode::kAlreadyExists, "request_id: "));
  caller.revision = revision - 1;
  EXPECT_EQ(Draw(Of(3), caller).value(), 0);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Draw(Of(3), Who("new")).value(), 50);
}

TEST_F(GeneratorsTest, ARepairAfterAnyLossLeavesTheCountsRight) {
  std::mt19937 random(5);
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 12; ++i) {
      const Caller caller = Who(absl::StrCat(round, "/", i), absl::StrCat(round, "-", i % 3));
      const auto fork = [&](NamespaceTransaction& space) {
        return space.Fork("cpu", 0, absl::StrCat(i)).status();
      };
      ASSERT_THAT(In(fork, caller), IsOk());
      ASSERT_THAT(Draw(Of(1), caller), IsOk());
      const auto drop = [](NamespaceTransaction& space) { return space.Drop("cpu", 1); };
      if (i >= 9) {
        ASSERT_THAT(In(drop, caller), IsOk());
      }
    }
    const auto stored = Stored();
    const auto lose_some = [&](Transaction& transaction) {
      for (const auto& [key, value] : stored) {
        if (random() % 6 == 0) transaction.Erase(key);
      }
      return absl::OkStatus();
    };
    ASSERT_THAT(store_.Transact(kNoPartition, lose_some), IsOk());
    ASSERT_THAT(RepairBySkippingAhead(store_, registry_), IsOk());
    ExpectFairCharges();
    for (int i = 0; i < 3; ++i)
      EXPECT_THAT(Draw(Of(1), Who("", absl::StrCat(round, "-", i))), IsOk());
  }
  now_ += absl::Hours(1);
  ASSERT_THAT(Sweep(generators_), IsOk());
  for (const auto& [key, value] : Stored())
    EXPECT_THAT(key[0], testing::Not(testing::AnyOf('r', 'x')));
  ExpectFairCharges();
}

}  // namespace
}  // namespace tensorand::server
