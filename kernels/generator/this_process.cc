#include "kernels/generator/this_process.h"

#include <pthread.h>

#include <atomic>
#include <memory>

#include "kernels/base/float_environment.h"

namespace tensorand {

// Never destroyed: CUDA may be gone by the time of exit, and a forked child lacks the threads.
Devices& ThisProcess() {
  static std::atomic<Devices*> current = nullptr;
  [[maybe_unused]] static const int kHandler =
      pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
  Devices* devices = current;
  if (devices != nullptr) return *devices;
  const DefaultFloatEnvironment inherited_by_the_threads;
  auto fresh = std::make_unique<Devices>();
  return current.compare_exchange_strong(devices, fresh.get()) ? *fresh.release() : *devices;
}

}  // namespace tensorand
