// Expand: a recipe and a selection become bytes.
//
//   Devices devices;
//   const Registry& registry = BuiltinRegistry();
//   auto recipe = registry.Plan(State{.seed = 7}, {Normal{}, {1024, 1024}});
//   auto region = Region::Resolve(recipe->tensor.shape, Rows{{3, 5}});
//   auto expansion = Expansion::Create(registry, *recipe, *region, {devices.cpu(), devices.cpu()});
//   std::vector<float> rows(region->size());
//   absl::Status status = expansion->Read(0, std::as_writable_bytes(std::span(rows)));
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/dispatch/device.h"
#include "kernels/dispatch/registry.h"
#include "kernels/dispatch/row_reader.h"
#include "kernels/selection/region.h"

namespace tensorand {

// Where a recipe should run.
struct Target {
  Device& device;
  Device& cpu;
  bool allow_fallback = true;  // to the CPU, with the same bytes
};

struct Dispatch {
  Device* device;
  const KernelFactory* factory;
  std::string fallback_reason;  // empty if `device` is the one asked for
};

// Which device and kernel would run a valid recipe.
absl::StatusOr<Dispatch> ChooseKernel(const Registry& registry, const Recipe& recipe,
                                      const Target& target);

// Frameworks fill a tensor in memory order, so another layout would not hold their values.
absl::Status CheckLayout(const Recipe& recipe, const Region& region);

// The selected bytes of one tensor, computed when they are read. One thread may read at a time.
// Reads can come in any order, but a sequential stream starts again for each step back.
class Expansion {
 public:
  // `recipe` must come from Registry::Plan or have passed Registry::Validate, and `region` must
  // be resolved against its shape. `stop` is for checking the operands.
  static absl::StatusOr<Expansion> Create(const Registry& registry, const Recipe& recipe,
                                          Region region, const Target& target,
                                          const StopToken& stop = {});

  const Region& region() const { return region_; }
  const Shape& shape() const { return region_.shape(); }
  Device& device() const { return *dispatch_.device; }
  const std::string& fallback_reason() const { return dispatch_.fallback_reason; }

  // Fills host memory with the bytes from `offset` on. Both ends must fall between elements, and
  // `out` must be aligned for the dtype.
  absl::Status Read(int64_t offset, std::span<std::byte> out, const StopToken& stop = {});

  // The same into memory of device(). On a GPU the work is only enqueued, on `context.queue`.
  absl::Status ReadResident(int64_t offset, std::span<std::byte> out, const FillContext& context);

  // How many bytes a GPU may be given at once by one who waits for it, and must be able to stop.
  int64_t longest_launch_bytes() const;

 private:
  Expansion(const Recipe& recipe, Region region, Dispatch dispatch);
  absl::StatusOr<FillJob> JobFor(int64_t offset, std::span<std::byte> out) const;

  Region region_;
  Dispatch dispatch_;
  DType dtype_;
  std::unique_ptr<Kernel> kernel_;
  std::optional<DiagonalPatch> diagonal_;
  std::optional<RowReader> rows_;
};

}  // namespace tensorand
