#include "server/held/held_tensor_table.h"

#include <array>
#include <thread>

#include "kernels/dispatch/devices.h"
#include "kernels/testing/matchers.h"

namespace tensorand::server {
namespace {

TEST(HeldTensorTable, GivesBackAllThatThreadsHoldRenewAndRelease) {
  Devices devices(1);
  HeldTensorTable table({});
  {
    std::array<std::jthread, 8> threads;
    for (size_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::jthread([&, t] {
        const Caller caller{.space = absl::StrCat(t % 2), .request_id_ttl = absl::Minutes(1)};
        for (int i = 0; i < 200; ++i) {
          absl::StatusOr<ResidentTensor> held = table.Allocate("owner", devices.cpu(), 64);
          ASSERT_THAT(held, test::IsOk());
          const std::string handle =
              table.Put(caller, absl::StrCat(i), *std::move(held), absl::Microseconds(i)).handle();
          table.Renew(caller.space, handle, absl::Minutes(1)).IgnoreError();
          if (const auto found = table.Find(caller.space, handle); found.ok()) {
            table.Release(caller.space, handle);
            EXPECT_GT(table.used_bytes(), 0);  // for as long as it is being read
          }
          i % 16 == 0 ? table.ReleaseAll(caller.space) : table.ReleaseExpired();
        }
      });
    }
  }
  table.ReleaseAll("0");
  table.ReleaseAll("1");
  EXPECT_EQ(table.used_bytes(), 0);
}

}  // namespace
}  // namespace tensorand::server
