#include "kernels/dispatch/devices.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_join.h"
#include "kernels/backends/cpu/cpu_device.h"
#include "kernels/backends/cpu/usable_cores.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/backend.h"

namespace tensorand {

Devices::Devices(int cpu_threads)
    : pool_(cpu_threads > 0 ? cpu_threads : UsableCores()), cpu_(MakeCpuDevice(pool_)) {}

absl::Status Devices::AddKind(std::vector<std::unique_ptr<Device>> devices) {
  const std::string& kind = devices.front()->info().name.kind;
  for (const auto& device : plugged_in_) {
    if (device->info().name.kind != kind) continue;
    return absl::AlreadyExistsError(absl::StrCat("another plug-in has added the kind ", kind));
  }
  std::ranges::move(devices, std::back_inserter(plugged_in_));
  return absl::OkStatus();
}

void Devices::Discover() const {
  std::call_once(discovered_, [this] {
    for (const auto& backend : Backends()) {
      Discovery found = backend->Discover();
      std::ranges::move(found.devices, std::back_inserter(accelerators_));
      std::ranges::move(found.unusable, std::back_inserter(unusable_));
    }
  });
}

std::vector<Device*> Devices::All() const {
  Discover();
  std::vector<Device*> all = {cpu_.get()};
  for (const auto& device : accelerators_) all.push_back(device.get());
  for (const auto& device : plugged_in_) all.push_back(device.get());
  return all;
}

std::vector<UnusableDevice> Devices::Unusable() const {
  Discover();
  return unusable_;
}

absl::StatusOr<Device*> Devices::Find(const DeviceName& name, std::string_view field) const {
  if (name.kind == kCpuKind) return cpu_.get();
  const std::vector<Device*> all = All();
  for (Device* device : all) {
    if (device->info().name == name) return device;
  }
  for (const auto& [unusable, reason] : unusable_) {
    if (unusable != name.kind && unusable != name.ToString()) continue;
    return WithReason("DEVICE_UNUSABLE", FieldError(absl::StatusCode::kNotFound, field,
                                                    name.ToString(), " cannot be used: ", reason));
  }
  const auto append_name = [](std::string* out, const Device* device) {
    out->append(device->info().name.ToString());
  };
  return FieldError(absl::StatusCode::kNotFound, field, "there is no ", name.ToString(),
                    " to run on; the devices are ", absl::StrJoin(all, ", ", append_name));
}

}  // namespace tensorand
