#include "kernels/backends/cuda/device/current_device.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "kernels/backends/cuda/device/cuda_status.h"

namespace tensorand {
namespace {

// Asked of the runtime, so that nothing links against the driver.
struct ContextCalls {
  ContextCalls() {
    Find("cuCtxGetCurrent", get);
    Find("cuCtxSetCurrent", set);
  }

  template <typename Function>
  void Find(const char* name, Function*& function) {
    constexpr unsigned kOldestDriver = 12000;
    void* found = nullptr;
    status.Update(CudaStatus(
        cudaGetDriverEntryPointByVersion(name, &found, kOldestDriver, cudaEnableDefault)));
    if (found == nullptr) status.Update(CudaStatus(cudaErrorSymbolNotFound));
    function = reinterpret_cast<Function*>(found);
  }

  decltype(&cuCtxGetCurrent) get = nullptr;
  decltype(&cuCtxSetCurrent) set = nullptr;
  absl::Status status;
};

const ContextCalls& Calls() {
  static const auto* const kCalls = new ContextCalls;
  return *kCalls;
}

}  // namespace

CurrentDevice::CurrentDevice(int ordinal) : status_(Calls().status) {
  if (!status_.ok()) return;
  Calls().get(&previous_);
  int device = -1;
  if (previous_ != nullptr) cudaGetDevice(&device);
  changed_ = device != ordinal;
  if (changed_) status_ = CudaStatus(cudaSetDevice(ordinal));
}

CurrentDevice::~CurrentDevice() {
  if (changed_) Calls().set(previous_);
}

}  // namespace tensorand
