#include "kernels/backends/plugin/loader.h"

#include <dlfcn.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "kernels/backends/plugin/known_answers.h"
#include "kernels/backends/plugin/plugin_device.h"
#include "kernels/backends/plugin/tensorand_plugin.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

template <typename... Parts>
absl::Status Refusal(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// The library is never unloaded: a vendor's runtime may have started threads.
absl::StatusOr<const TensorandPlugin*> Open(const std::string& path) {
  // Without a slash, dlopen would search the system's folders instead of this one.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    return Refusal(absl::CHexEscape(absl::StripPrefix(dlerror(), file + ": ")));
  }
  auto* open =
      reinterpret_cast<decltype(&tensorand_plugin_open)>(dlsym(library, "tensorand_plugin_open"));
  if (open == nullptr) return Refusal("is not a plug-in: it has no tensorand_plugin_open");
  TensorandError error{};
  const TensorandPlugin* plugin = open(&error);
  if (plugin == nullptr) return Refusal("reports ", plugin::MessageOf(error));
  return plugin;
}

absl::Status CheckDescription(const TensorandPlugin& plugin) {
  if (plugin.version != TENSORAND_PLUGIN_VERSION) {
    return Refusal("is for version ", plugin.version, " of the interface, but this server has ",
                   TENSORAND_PLUGIN_VERSION);
  }
  const std::string_view kind = plugin.kind == nullptr ? "" : plugin.kind;
  const DeviceName first = DeviceName::Parse(kind).value_or(DeviceName{});
  if (first.kind != kind || kind == kCpuKind || kind == kGpuKind) {
    return Refusal(Quoted(kind), " cannot be a kind of device: that is a lower-case word other ",
                   "than cpu, gpu and cuda");
  }
  if (plugin.devices == nullptr || plugin.device_count == 0) return Refusal("has no devices");
  if (!DeviceName::Parse(absl::StrCat(kind, ":", plugin.device_count - 1)).ok()) {
    return Refusal("has ", plugin.device_count, " devices, which is too many");
  }
  if (plugin.fill_uniform == nullptr || plugin::KernelsOf(plugin).empty()) {
    return Refusal("has no kernels");
  }
  return absl::OkStatus();
}

absl::Status Load(const std::string& path, Registry& registry, Devices& devices) {
  TENSORAND_ASSIGN_OR_RETURN(const TensorandPlugin* plugin, Open(path));
  TENSORAND_RETURN_IF_ERROR(CheckDescription(*plugin));
  const std::vector<KernelKey> keys = plugin::KernelsOf(*plugin);
  std::vector<std::unique_ptr<Device>> added;
  for (uint32_t ordinal = 0; ordinal < plugin->device_count; ++ordinal) {
    Device& device = *added.emplace_back(plugin::MakeDevice(*plugin, ordinal, devices.cpu()));
    for (const KernelKey& key : keys) {
      TENSORAND_RETURN_IF_ERROR(plugin::CheckKnownAnswers(registry, key, device, devices.cpu()));
    }
  }
  TENSORAND_RETURN_IF_ERROR(devices.AddKind(std::move(added)));
  for (const auto& [stream, distribution, dtype, backend] : keys) {
    registry.AddKernels(stream, distribution, std::array{dtype}, backend, plugin::MakeKernel);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadPlugin(const std::string& path, Registry& registry, Devices& devices) {
  const absl::Status status = Load(path, registry, devices);
  return status.ok() ? status
                     : Prefixed(absl::StrCat("plugin: ", absl::CHexEscape(path), ": "), status);
}

}  // namespace tensorand
