#include "kernels/backends/plugin/known_answers.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/backends/plugin/plugin_device.h"
#include "kernels/base/errors.h"

namespace tensorand::plugin {
namespace {

struct Case {
  std::string_view name;
  Uniform uniform;
  Shape shape;
  Selection selection;
  uint64_t seed = 0xFEDCBA9876543210U;
  uint64_t offset = 0;
  std::optional<int64_t> op_seed;
};

std::vector<Case> CasesFor(const KernelKey& key) {
  const DType dtype = key.dtype;
  // Paddle's bounds, and the distance between them, must fit a float.
  const bool native = key.stream == StreamId().name;
  const double largest = LargestFinite(dtype) / (native ? 1 : 2);
  const double tiniest = LeastValueFrom(dtype, std::numeric_limits<double>::denorm_min());
  const double after_one = LeastValueFrom(dtype, 1 + std::numeric_limits<double>::epsilon());
  std::vector<int64_t> rows_at_carries;  // for blocks of one to eight elements
  for (const int bits : {32, 33, 34, 35}) rows_at_carries.push_back((int64_t{1} << bits) / 11);
  std::vector<Case> cases = {
      {"the unit interval", {}, {4099}},
      {"bounds that need a fused multiply-add", {-0.3, 7.4}, {4099}},
      {"bounds two values apart", {1, 2 * after_one - 1}, {257}},
      {"bounds between values", {1 + (after_one - 1) / 4, 4 * after_one - 3}, {257}},
      {"subnormal bounds", {-3 * tiniest, 50 * tiniest}, {257}},
      {"the widest bounds", {-largest, largest}, {257}},
      {"runs that start inside a block", {}, {61, 67}, Box{{{}, {3, 14}}}},
      {"positions above 2^32", {}, {int64_t{1} << 57, 19}, Rows{{(int64_t{1} << 57) - 1, 7, 7}}},
      {"runs across block 2^32", {}, {int64_t{1} << 36, 11}, Rows{rows_at_carries}},
  };
  if (native) {
    cases.push_back({.name = "an offset above 2^32", .shape = {257}, .offset = 0xABCDEF012345U});
  } else {
    cases.push_back({.name = "a key that wraps round", .shape = {257}, .op_seed = -1});
  }
  return cases;
}

absl::StatusOr<std::vector<std::byte>> Expand(Kernel& kernel, const Region& region, DType dtype,
                                              Device& device) {
  std::vector<std::byte> bytes(region.size() * SizeOf(dtype), std::byte{0xA5});
  const std::optional<DiagonalPatch> no_diagonal;
  const FillJob job{kernel, region, no_diagonal, SizeOf(dtype), 0, region.size()};
  TENSORAND_RETURN_IF_ERROR(device.FillHost(job, bytes.data(), {}));
  return bytes;
}

}  // namespace

absl::Status CheckKnownAnswers(const Registry& registry, const KernelKey& key, Device& device,
                               Device& cpu) {
  TENSORAND_ASSIGN_OR_RETURN(const StreamId stream, registry.ParseStream(key.stream));
  for (const Case& known : CasesFor(key)) {
    TENSORAND_ASSIGN_OR_RETURN(
        const Recipe recipe,
        registry.Plan({stream, known.seed, {known.offset}}, {known.uniform, known.shape, key.dtype},
                      {.op_seed = known.op_seed}));
    TENSORAND_ASSIGN_OR_RETURN(const Region region, Region::Resolve(known.shape, known.selection));
    const std::unique_ptr<Kernel> on_cpu = (*registry.FindKernel(recipe, kCpuBackend))(recipe);
    TENSORAND_ASSIGN_OR_RETURN(const auto right, Expand(*on_cpu, region, key.dtype, cpu));
    TENSORAND_ASSIGN_OR_RETURN(const auto given,
                               Expand(*MakeKernel(recipe), region, key.dtype, device));
    if (given == right) continue;
    const auto element =
        (std::ranges::mismatch(given, right).in1 - given.begin()) / SizeOf(key.dtype);
    return absl::FailedPreconditionError(absl::StrCat(
        device.info().name.ToString(), " gives a wrong answer for ", key.stream, " ",
        key.distribution, " in ", Name(key.dtype), " with ", known.name, ", at element ", element));
  }
  return absl::OkStatus();
}

}  // namespace tensorand::plugin
