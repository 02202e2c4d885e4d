#include "kernels/dispatch/expansion.h"

#include <utility>

#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"
#include "kernels/selection/operand_checks.h"

namespace tensorand {

absl::StatusOr<Dispatch> ChooseKernel(const Registry& registry, const Recipe& recipe,
                                      const Target& target) {
  const DeviceInfo& wanted = target.device.info();
  const KernelFactory* factory = registry.FindKernel(recipe, wanted.backend);
  for (const Operand& operand : recipe.tensor.operands) {
    if (operand.values == nullptr || !operand.values->on_gpu) continue;
    if (factory != nullptr && wanted.backend == kCudaBackend) break;
    return InvalidField(operand.parameter,
                        "is in a GPU's memory, but this draw is made on the CPU");
  }
  if (factory != nullptr) return Dispatch{&target.device, factory};
  std::string reason =
      absl::StrCat(wanted.name.ToString(), " has no kernel for ", recipe.start.stream.name, " ",
                   Name(recipe.tensor.distribution), " in ", Name(recipe.tensor.dtype));
  if (!target.allow_fallback) {
    return FieldError(absl::StatusCode::kFailedPrecondition, "no_fallback", reason);
  }
  return Dispatch{&target.cpu, registry.FindKernel(recipe, kCpuBackend), std::move(reason)};
}

absl::Status CheckLayout(const Recipe& recipe, const Region& region) {
  if (region.layout() == Layout::kRowMajor || recipe.start.stream == StreamId{}) {
    return absl::OkStatus();
  }
  return InvalidField("layout", recipe.start.stream.name, " has only row-major; ",
                      Name(region.layout()), " needs the native stream");
}

absl::StatusOr<Expansion> Expansion::Create(const Registry& registry, const Recipe& recipe,
                                            Region region, const Target& target,
                                            const StopToken& stop) {
  TENSORAND_RETURN_IF_ERROR(CheckLayout(recipe, region));
  TENSORAND_RETURN_IF_ERROR(CheckOperands(recipe.tensor, region, stop));
  TENSORAND_ASSIGN_OR_RETURN(Dispatch dispatch, ChooseKernel(registry, recipe, target));
  return Expansion(recipe, std::move(region), std::move(dispatch));
}

Expansion::Expansion(const Recipe& recipe, Region region, Dispatch dispatch)
    : region_(std::move(region)),
      dispatch_(std::move(dispatch)),
      dtype_(recipe.tensor.dtype),
      kernel_((*dispatch_.factory)(recipe)),
      rows_(RowReader::For(recipe.tensor, region_)) {
  if (const std::optional<Diagonal>& diagonal = recipe.tensor.diagonal) {
    diagonal_ = {.count = static_cast<uint64_t>(diagonal->num),
                 .spacing = static_cast<uint64_t>(diagonal->step) + 1,
                 .element_size = static_cast<uint64_t>(SizeOf(dtype_)),
                 .element = EncodeElement(dtype_, diagonal->value).value_or(ElementBytes{})};
  }
}

absl::StatusOr<FillJob> Expansion::JobFor(int64_t offset, std::span<std::byte> out) const {
  const int64_t size = SizeOf(dtype_);
  const int64_t first = offset / size;
  const int64_t count = std::ssize(out) / size;
  if (offset < 0 || offset % size != 0 || std::ssize(out) % size != 0 ||
      count > region_.size() - first) {
    return InvalidField("out", out.size(), " bytes from byte ", offset, " are not whole elements",
                        " of a ", Name(dtype_), " tensor of shape ", ToString(shape()));
  }
  if (reinterpret_cast<uintptr_t>(out.data()) % (IsComplex(dtype_) ? size / 2 : size) != 0) {
    return InvalidField("out", "is not aligned for ", Name(dtype_));
  }
  return FillJob{*kernel_, region_, diagonal_, size, first, count};
}

absl::Status Expansion::Read(int64_t offset, std::span<std::byte> out, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(const FillJob job, JobFor(offset, out));
  if (rows_) return rows_->Read(device(), job, out.data(), stop);
  return device().FillHost(job, out.data(), stop);
}

absl::Status Expansion::ReadResident(int64_t offset, std::span<std::byte> out,
                                     const FillContext& context) {
  TENSORAND_ASSIGN_OR_RETURN(const FillJob job, JobFor(offset, out));
  return device().FillResident(job, out.data(), context);
}

int64_t Expansion::longest_launch_bytes() const {
  constexpr int64_t kMost = int64_t{1} << 30;
  return rows_ ? rows_->longest_launch() * SizeOf(dtype_) : kMost;
}

}  // namespace tensorand
