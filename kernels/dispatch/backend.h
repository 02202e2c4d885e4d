// A back end beside the CPU, which is always there. Linking one in is all that it takes:
//
//   [[gnu::init_priority(kBackendPriority)]]
//   const BackendRegistration kRegistration(std::make_unique<MyBackend>());
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/dispatch/device.h"
#include "kernels/dispatch/registry.h"

namespace tensorand {

struct Discovery {
  std::vector<std::unique_ptr<Device>> devices;
  std::vector<UnusableDevice> unusable;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;

  // The registry already has every stream, with its CPU kernels. Touches no device.
  virtual void AddKernels(Registry& registry) const = 0;

  virtual Discovery Discover() const = 0;

  // Maps what DeviceMemory::Export gave away in another process.
  virtual absl::StatusOr<MappedMemory> Map(const IpcTicket& ticket) const = 0;
};

// Ahead of ordinary globals, any of which may ask for the registry.
inline constexpr int kBackendPriority = 200;

struct BackendRegistration {
  explicit BackendRegistration(std::unique_ptr<const Backend> backend);
};

std::span<const std::unique_ptr<const Backend>> Backends();

}  // namespace tensorand
