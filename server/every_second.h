#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace tensorand::server {

// A thread that calls work(stop_token) every second, until it is destroyed.
template <typename Work>
std::jthread EverySecond(Work work) {
  return std::jthread([work = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    const auto stopping = [&] { return stop.stop_requested(); };
    while (!never.wait_for(lock, stop, std::chrono::seconds(1), stopping)) work(stop);
  });
}

}  // namespace tensorand::server
