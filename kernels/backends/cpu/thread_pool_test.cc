#include "kernels/backends/cpu/thread_pool.h"

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace tensorand {
namespace {

TEST(ThreadPool, RunsEachIndexOnceForManyCallers) {
  ThreadPool pool(4);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 6; ++caller) {
    callers.emplace_back([&pool] {
      for (int count = 0; count < 100; ++count) {
        std::vector<int> visits(count);
        pool.ParallelFor(count, [&](int64_t i) { ++visits[i]; });
        EXPECT_EQ(visits, std::vector<int>(count, 1));
      }
    });
  }
}

TEST(ThreadPool, AHelperWorksBesideTheCaller) {
  ThreadPool pool(2);
  std::latch both(2);
  std::vector<std::thread::id> threads(2);
  pool.ParallelFor(2, [&](int64_t i) {
    both.arrive_and_wait();
    threads[i] = std::this_thread::get_id();
  });
  EXPECT_EQ(threads[0], std::this_thread::get_id());
  EXPECT_NE(threads[1], threads[0]);
}

TEST(ThreadPool, ACallerFinishesAloneWhileEveryHelperIsBusy) {
  ThreadPool pool(2);
  std::latch busy(3);
  std::latch released(1);
  const std::jthread hog([&] {
    pool.ParallelFor(2, [&](int64_t) {
      busy.count_down();
      released.wait();
    });
  });
  busy.arrive_and_wait();
  std::atomic<int> done = 0;
  pool.ParallelFor(10, [&](int64_t) { ++done; });
  EXPECT_EQ(done, 10);
  released.count_down();
}

}  // namespace
}  // namespace tensorand
