// Free of protobuf, so that it runs under ThreadSanitizer.
#include <atomic>
#include <thread>
#include <vector>

#include "kernels/testing/matchers.h"
#include "server/admission/budget.h"
#include "server/admission/core_queue.h"
#include "server/admission/read_gate.h"

namespace tensorand::server {
namespace {

using ::tensorand::test::FailsWith;
using ::tensorand::test::IsOk;

std::vector<Budget::Charge> TakeAll(Budget& budget, const Party& party) {
  std::vector<Budget::Charge> charges;
  for (auto charge = budget.Take(1, party); charge.ok(); charge = budget.Take(1, party)) {
    charges.push_back(*std::move(charge));
  }
  return charges;
}

TEST(Budget, AGreedyConnectionLeavesTheKeptPart) {
  Budget budget({.total = 800, .kept = 100, .unit = "things"});
  auto greedy = TakeAll(budget, {1, 1});
  EXPECT_EQ(greedy.size(), 700);
  EXPECT_THAT(budget.Take(1, {1, 2}), FailsWith(absl::StatusCode::kResourceExhausted, "server: "));
  EXPECT_THAT(budget.Take(1, {2, 1}), IsOk());
  greedy.clear();
  EXPECT_EQ(budget.used(), 0);
  EXPECT_EQ(TakeAll(budget, {1, 1}).size(), 700);
}

TEST(Budget, ANamespaceOnManyConnectionsLeavesHalfOfIt) {
  Budget budget({.total = 800, .kept = 100});
  std::vector<std::vector<Budget::Charge>> held;
  held.reserve(500);
  for (uint64_t connection = 0; connection < 500; ++connection) {
    held.push_back(TakeAll(budget, {connection, 1}));
  }
  EXPECT_EQ(budget.used(), 750);
  EXPECT_EQ(TakeAll(budget, {500, 2}).size(), 10);
}

// Each turn is given up at once, so the order of turns is the queue's alone.
TEST(CoreQueue, OneCallGetsAsManyTurnsAsAnotherNamespacesCrowd) {
  CoreQueue queue(1);
  const StopToken never;
  ASSERT_THAT(queue.Take({0, 0}, never), IsOk());
  std::vector<uint64_t> order;
  std::vector<std::jthread> callers;
  const auto join_queue = [&](Party party) {
    std::atomic<bool> waiting = false;
    callers.emplace_back([&, party, flag = &waiting]() mutable {
      const StopToken announce([&] {
        if (flag != nullptr) *std::exchange(flag, nullptr) = true;
        return absl::OkStatus();
      });
      EXPECT_THAT(queue.Take(party, announce), IsOk());
      order.push_back(party.connection);
      queue.Leave();
    });
    while (!waiting) std::this_thread::yield();
  };
  for (const Party party : {Party{1, 1}, {1, 1}, {1, 1}, {2, 1}, {3, 2}}) join_queue(party);
  queue.Leave();
  callers.clear();
  EXPECT_THAT(order, testing::ElementsAre(1, 3, 2, 1, 1));
}

TEST(CoreQueue, NeverLendsMoreCoresThanItHas) {
  CoreQueue queue(3);
  std::atomic<int> working = 0;
  std::vector<std::jthread> callers;
  callers.reserve(12);
  for (uint64_t caller = 0; caller < 12; ++caller) {
    callers.emplace_back([&, caller] {
      const Party party{caller, caller % 3};
      const StopToken never;
      CoreTurn turn(queue, party, never);
      for (int i = 0; i < 300; ++i) {
        queue.Notice(party);
        ASSERT_THAT(turn.Take(), IsOk());
        ASSERT_THAT(turn.Yield(), IsOk());
        EXPECT_LE(++working, 3);
        std::this_thread::yield();
        --working;
        if (i % 7 == 0) turn.Leave();
      }
    });
  }
}

TEST(ReadGate, LargeSendersWaitForEachOtherAndSmallOnesForNobody) {
  ReadGate gate(2);
  const StopToken impatient([] { return absl::CancelledError("waited"); });
  const auto large = [] { return ReadGate::kLargestSmall + 1; };
  const auto small = [] { return size_t{10}; };
  for (const uint64_t connection : {1, 2}) ASSERT_THAT(gate.Pass(connection, {}, large), IsOk());
  ASSERT_THAT(gate.Pass(3, {}, small), IsOk());
  const auto while_reading = [&] {
    std::jthread([&] {
      EXPECT_THAT(gate.Pass(2, impatient, large),
                  FailsWith(absl::StatusCode::kCancelled, "waited"));
      for (const uint64_t other : {3, 4}) EXPECT_THAT(gate.Pass(other, impatient, small), IsOk());
    }).join();
    return large();
  };
  EXPECT_THAT(gate.Pass(1, {}, while_reading), IsOk());
}

TEST(CoreQueue, ACancelledWaiterLeaves) {
  CoreQueue queue(1);
  ASSERT_THAT(queue.Take({}, {}), IsOk());
  const StopToken cancelled([] { return absl::CancelledError("gone"); });
  EXPECT_THAT(queue.Take({}, cancelled), FailsWith(absl::StatusCode::kCancelled, "gone"));
  EXPECT_FALSE(queue.IsWanted());
}

}  // namespace
}  // namespace tensorand::server
