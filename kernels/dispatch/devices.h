#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/backends/cpu/thread_pool.h"
#include "kernels/dispatch/device.h"

namespace tensorand {

// The devices of this machine. Thread-safe. The GPU driver is not touched until a call needs it.
class Devices {
 public:
  // `cpu_threads` counts the caller's; 0 is one for each core that the process may use.
  explicit Devices(int cpu_threads = 0);

  Device& cpu() const { return *cpu_; }
  ThreadPool& pool() { return pool_; }

  // Adds all the devices of a plug-in's kind, unless that kind is here already. Not thread-safe.
  absl::Status AddKind(std::vector<std::unique_ptr<Device>> devices);

  // The CPU first, then each kind in order of ordinal.
  std::vector<Device*> All() const;

  // What All() leaves out, and why.
  std::vector<UnusableDevice> Unusable() const;

  // An error names `field` and lists the devices that there are.
  absl::StatusOr<Device*> Find(const DeviceName& name, std::string_view field = "device") const;

 private:
  void Discover() const;

  ThreadPool pool_;
  std::unique_ptr<Device> cpu_;
  std::vector<std::unique_ptr<Device>> plugged_in_;
  mutable std::once_flag discovered_;
  mutable std::vector<std::unique_ptr<Device>> accelerators_;
  mutable std::vector<UnusableDevice> unusable_;
};

}  // namespace tensorand
