// Free of protobuf, so that it runs under ThreadSanitizer.
#include "server/admission/relay.h"

#include <array>
#include <barrier>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/testing/matchers.h"

namespace tensorand::server {
namespace {

using ::tensorand::test::FailsWith;
using ::tensorand::test::IsOk;

std::vector<int64_t> Below(int64_t count) {
  std::vector<int64_t> items(count);
  std::iota(items.begin(), items.end(), 0);
  return items;
}

auto Noting(std::vector<int64_t>& items, int64_t failing = -1) {
  return [&items, failing](int64_t item) {
    if (item == failing) return absl::AbortedError("failed");
    items.push_back(item);
    return absl::OkStatus();
  };
}

class RelayTest : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(WithPartner, RelayTest, testing::Bool());

TEST_P(RelayTest, EachItemIsSentInOrderByTheThreadThatMadeIt) {
  for (const int64_t count : {1, 2, 3, 1000}) {
    std::array<std::pair<int64_t, std::thread::id>, 2> slots;
    std::vector<int64_t> made;
    std::vector<int64_t> sent;
    const auto make = [&](int64_t item) {
      slots[item % 2] = {item, std::this_thread::get_id()};
      return Noting(made)(item);
    };
    const auto send = [&](int64_t item) {
      EXPECT_EQ(slots[item % 2], std::pair(item, std::this_thread::get_id()));
      return Noting(sent)(item);
    };
    EXPECT_THAT(Relay(count, GetParam(), make, send), IsOk());
    EXPECT_EQ(made, Below(count));
    EXPECT_EQ(sent, Below(count));
  }
}

TEST_P(RelayTest, AllBeforeAFailureIsSentAndNothingAfterIt) {
  for (int64_t failing = 0; failing < 50; ++failing) {
    for (const bool in_making : {false, true}) {
      std::vector<int64_t> made;
      std::vector<int64_t> sent;
      EXPECT_THAT(Relay(50, GetParam(), Noting(made, in_making ? failing : -1),
                        Noting(sent, in_making ? -1 : failing)),
                  FailsWith(absl::StatusCode::kAborted, "failed"));
      EXPECT_EQ(sent, Below(failing));
      EXPECT_LE(std::ssize(made), failing + (in_making ? 0 : 2));
    }
  }
}

TEST(Relay, MakesWhileItSendsAndReportsTheEarlierItemsFailure) {
  std::barrier both(2);
  const auto make = [&](int64_t item) {
    if (item == 0) return absl::OkStatus();
    both.arrive_and_wait();
    return absl::AbortedError("making");
  };
  const auto send = [&](int64_t /*item*/) {
    both.arrive_and_wait();
    return absl::CancelledError("sending");
  };
  for (int turn = 0; turn < 100; ++turn) {
    EXPECT_THAT(Relay(9, true, make, send), FailsWith(absl::StatusCode::kCancelled, "sending"));
  }
}

}  // namespace
}  // namespace tensorand::server
