#include "kernels/backends/cuda/device/discovery.h"

#include <cuda_runtime_api.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernels/backends/cuda/device/compatibility.h"
#include "kernels/backends/cuda/device/cuda_device.h"
#include "kernels/backends/cuda/device/cuda_status.h"

namespace tensorand::cuda {
namespace {

std::string Reported(cudaError_t error) {
  if (CudaStatus(error).ok()) return "";
  return absl::StrCat("CUDA reports ", cudaGetErrorString(error));
}

std::string WhyUnusable(const cudaDeviceProp& card, int driver, const Build& build) {
  std::string reason = card.computeMode == cudaComputeModeProhibited
                           ? "its compute mode is Prohibited"
                           : WhyCardIsUnusable(10 * card.major + card.minor, driver, build);
  return reason.empty() ? reason : absl::StrCat(card.name, ": ", reason);
}

}  // namespace

Discovery DiscoverGpus() {
  const Build build{{TENSORAND_CUDA_ARCHITECTURES}, TENSORAND_CUDA_PTX, CUDART_VERSION};
  Discovery found;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return found;

  int count = 0;
  std::string reason = WhyDriverIsUnusable(driver, build);
  if (reason.empty()) {
    const cudaError_t error = cudaGetDeviceCount(&count);
    reason = Reported(error);
    if (error == cudaErrorNoDevice) return found;
  }
  if (!reason.empty()) {
    found.unusable.push_back({std::string(kGpuKind), std::move(reason)});
    return found;
  }

  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const DeviceName name{std::string(kGpuKind), ordinal};
    cudaDeviceProp card{};
    std::string fault = Reported(cudaGetDeviceProperties(&card, ordinal));
    if (fault.empty()) fault = WhyUnusable(card, driver, build);
    if (!fault.empty()) {
      found.unusable.push_back({name.ToString(), std::move(fault)});
      continue;
    }
    found.devices.push_back(MakeCudaDevice({
        .name = name,
        .backend = std::string(kCudaBackend),
        .description = absl::StrCat(card.name, ", sm_", card.major, card.minor),
        .memory_bytes = static_cast<int64_t>(card.totalGlobalMem),
        .geometry = Geometry{card.multiProcessorCount, card.maxThreadsPerMultiProcessor},
    }));
  }
  return found;
}

}  // namespace tensorand::cuda
