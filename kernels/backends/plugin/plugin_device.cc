#include "kernels/backends/plugin/plugin_device.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/escaping.h"
#include "kernels/base/errors.h"
#include "kernels/base/mutex.h"
#include "kernels/distributions/uniform.h"
#include "kernels/streams/paddle/xpu_stream.h"

namespace tensorand::plugin {
namespace {

// Bounds a call's list of starts, and how long a cancelled draw goes on.
constexpr int64_t kLongestFill = int64_t{1} << 20;

uint32_t ScalarTypeOf(DType dtype) {
  return VisitFloatDType(dtype, []<typename T>(T) -> uint32_t {
    if (std::is_same_v<T, Float16>) return TENSORAND_FLOAT16;
    if (std::is_same_v<T, BFloat16>) return TENSORAND_BFLOAT16;
    return sizeof(T) == 4 ? TENSORAND_FLOAT32 : TENSORAND_FLOAT64;
  });
}

TensorandUniform UniformOf(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const bool xpu = recipe.start.stream.name == frameworks::kPaddleXpu;
  const auto& uniform = std::get<Uniform>(tensor.distribution);
  const State start = xpu ? frameworks::XpuRealDrawOf(uniform, recipe).native.start : recipe.start;
  return VisitFloatDType(tensor.dtype, [&]<typename T>(T) -> TensorandUniform {
    const auto sampler = native::MakeUniformSampler<T>(uniform);
    return {.scalar_type = ScalarTypeOf(tensor.dtype),
            .key_count = xpu && IsComplex(tensor.dtype) ? 2U : 1U,
            .key = start.seed,
            .offset = start.position.offset,
            .unit = sampler.unit,
            .width = sampler.width,
            .low = sampler.low,
            .least = sampler.least,
            .greatest = sampler.greatest};
  });
}

DeviceInfo Describe(const TensorandPlugin& plugin, uint32_t ordinal) {
  const auto& [description, memory_bytes] = plugin.devices[ordinal];
  return {.name = {plugin.kind, static_cast<int>(ordinal)},
          .backend = plugin.kind,
          .description = description == nullptr ? "" : absl::CHexEscape(description),
          .memory_bytes = memory_bytes};
}

class PluginDevice final : public Device {
 public:
  PluginDevice(const TensorandPlugin& plugin, uint32_t ordinal, Device& cpu)
      : Device(Describe(plugin, ordinal)), plugin_(plugin), cpu_(cpu) {}

  absl::Status FillHost(const FillJob& job, std::byte* out, const StopToken& stop) override {
    for (int64_t done = 0; done < job.count; done += kLongestFill) {
      const auto fill = [&](const Runs& runs, int64_t before) {
        std::byte* target = out + (done + before) * job.element_size;
        TENSORAND_RETURN_IF_ERROR(job.kernel.Fill(runs, target, {stop, this}));
        if (job.diagonal) job.diagonal->WriteAll(runs, target);
        return absl::OkStatus();
      };
      TENSORAND_RETURN_IF_ERROR(stop.Check());
      TENSORAND_RETURN_IF_ERROR(
          job.region.ForEachRuns(job.first + done, std::min(kLongestFill, job.count - done), fill));
    }
    return absl::OkStatus();
  }

  absl::Status FillResident(const FillJob& /*job*/, std::byte* /*out*/,
                            const FillContext& /*context*/) override {
    return FieldError(absl::StatusCode::kFailedPrecondition, "device", info().name.ToString(),
                      " delivers only to host memory");
  }

  absl::StatusOr<HostBuffer> AllocateHost(size_t bytes) override {
    return cpu_.AllocateHost(bytes);
  }

  absl::Status FillUniform(const TensorandUniform& uniform, const TensorandRuns& runs, void* out) {
    const MutexLock lock(mutex_);
    TensorandError error{};
    if (plugin_.fill_uniform(info().name.ordinal, &uniform, &runs, out, &error) == 0) {
      return absl::OkStatus();
    }
    return FieldError(absl::StatusCode::kInternal, "device", info().name.ToString(), " reports ",
                      MessageOf(error));
  }

 private:
  const TensorandPlugin& plugin_;
  Device& cpu_;
  Mutex mutex_;  // a plug-in is called by one thread at a time
};

class UniformKernel final : public Kernel {
 public:
  explicit UniformKernel(const Recipe& recipe)
      : uniform_(UniformOf(recipe)), parts_(PartsOf(recipe.tensor.dtype)) {}

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    const Runs scalars = runs.InScalars(parts_);
    std::vector<uint64_t> starts(scalars.count);
    for (uint64_t run = 0; run < scalars.count; ++run) starts[run] = scalars.Start(run);
    return static_cast<PluginDevice*>(context.queue)
        ->FillUniform(uniform_, {starts.data(), scalars.count, scalars.length}, out);
  }

 private:
  TensorandUniform uniform_;
  uint64_t parts_;
};

}  // namespace

std::string MessageOf(const TensorandError& error) {
  const std::string_view message(error.message, strnlen(error.message, sizeof error.message));
  return message.empty() ? "a failure, without its cause" : absl::CHexEscape(message);
}

std::vector<KernelKey> KernelsOf(const TensorandPlugin& plugin) {
  std::vector<KernelKey> keys;
  const auto add = [&](std::string_view stream, std::span<const DType> dtypes) {
    for (const DType dtype : dtypes) {
      if ((plugin.uniform_scalar_types & ScalarTypeOf(dtype)) == 0) continue;
      keys.push_back({stream, Uniform::kName, dtype, plugin.kind});
    }
  };
  add("native", kFloatDTypes);
  add("native", kComplexDTypes);
  for (const auto& row : frameworks::PaddleXpuTable<frameworks::OnCpu>()) {
    add(frameworks::kPaddleXpu, row.dtypes.all());
  }
  return keys;
}

std::unique_ptr<Kernel> MakeKernel(const Recipe& recipe) {
  return std::make_unique<UniformKernel>(recipe);
}

std::unique_ptr<Device> MakeDevice(const TensorandPlugin& plugin, uint32_t ordinal, Device& cpu) {
  return std::make_unique<PluginDevice>(plugin, ordinal, cpu);
}

}  // namespace tensorand::plugin
