#include "kernels/selection/operand_part.h"

#include <algorithm>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"
#include "kernels/selection/patterns.h"
#include "kernels/selection/region.h"
#include "kernels/selection/shard.h"
#include "kernels/tensor/operand_sums.h"

namespace tensorand {
namespace {

struct Part {
  std::vector<int64_t> starts;
  uint64_t length = 0;
};

// `own` is the operand's shape, with the tensor's rank. Its first `cut` dimensions may be cut.
absl::StatusOr<Part> PartOf(Box box, const Shape& /*shape*/, const Shape& own, size_t cut,
                            const StopToken& stop) {
  box.ranges.resize(std::min(box.ranges.size(), cut));
  for (size_t i = 0; i < box.ranges.size(); ++i) {
    if (own[i] == 1) box.ranges[i] = {};
  }
  TENSORAND_ASSIGN_OR_RETURN(const Region region, Region::Resolve(own, box));
  Part part;
  TENSORAND_RETURN_IF_ERROR(region.ForEachRuns(0, region.size(), [&](const Runs& runs, int64_t) {
    part.length = runs.length;
    return PacedLoop(runs.count, stop, [&](uint64_t run) {
      part.starts.push_back(static_cast<int64_t>(runs.Start(run)));
    });
  }));
  return part;
}

absl::StatusOr<Part> PartOf(const All& /*all*/, const Shape& shape, const Shape& own, size_t cut,
                            const StopToken& stop) {
  return PartOf(Box{}, shape, own, cut, stop);
}

absl::StatusOr<Part> PartOf(const Shard& shard, const Shape& shape, const Shape& own, size_t cut,
                            const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(Box box, BoxOf(shard, shape));
  return PartOf(std::move(box), shape, own, cut, stop);
}

template <typename Listing>
absl::StatusOr<Part> PartOf(const Listing& listing, const Shape& shape, const Shape& own,
                            size_t cut, const StopToken& stop) {
  TENSORAND_ASSIGN_OR_RETURN(Pattern pattern, PatternOf(listing, shape));
  cut = std::min(cut, pattern.dimensions);
  const int64_t length = ElementCount({own.begin() + static_cast<int>(cut), own.end()});
  Pacer pacer(stop);
  for (int64_t& position : pattern.positions) {
    TENSORAND_RETURN_IF_ERROR(pacer.Step());
    int64_t rest = std::exchange(position, 0);
    int64_t stride = length;
    for (size_t i = pattern.dimensions; i-- > 0; rest /= shape[i]) {
      if (i >= cut) continue;
      position += rest % shape[i] % own[i] * stride;
      stride *= own[i];
    }
  }
  TENSORAND_RETURN_IF_ERROR(PacedSort(std::span(pattern.positions), stop));
  const auto repeats = std::ranges::unique(pattern.positions);
  pattern.positions.erase(repeats.begin(), repeats.end());
  return Part{std::move(pattern.positions), static_cast<uint64_t>(length)};
}

}  // namespace

absl::StatusOr<TensorSpec> WithOperandsCut(TensorSpec tensor, const Selection& selection,
                                           const StopToken& stop) {
  TENSORAND_RETURN_IF_ERROR(Validate(tensor));
  TENSORAND_RETURN_IF_ERROR(Region::Resolve(tensor.shape, selection).status());
  const bool by_row = RowFormOf(tensor.distribution) != RowForm::kNone;
  for (Operand& operand : tensor.operands) {
    const bool is_whole = operand.values != nullptr && !operand.values->starts;
    if (!is_whole || operand.values->on_gpu || operand.values->numbers.empty() ||
        tensor.shape.empty())
      continue;
    Shape own = operand.shape;
    own.insert(own.begin(), tensor.shape.size() - own.size(), 1);
    const auto part_of = [&](const auto& chosen) {
      return PartOf(chosen, tensor.shape, own, own.size() - (by_row ? 1 : 0), stop);
    };
    TENSORAND_ASSIGN_OR_RETURN(Part part, std::visit(part_of, selection));
    if (part.starts.size() * part.length == operand.values->numbers.size()) continue;
    std::vector<uint64_t> numbers;
    uint64_t rest_digest = operand.digest;
    Pacer pacer(stop);
    for (const int64_t start : part.starts) {
      TENSORAND_RETURN_IF_ERROR(pacer.Step(part.length));
      const auto run = operand.values->numbers.subspan(start, part.length);
      numbers.insert(numbers.end(), run.begin(), run.end());
      rest_digest -= DigestOf(run, start);
    }
    OperandValues values = OwnedValues(std::move(numbers));
    values.starts = std::move(part.starts);
    values.rest_digest = rest_digest;
    TENSORAND_ASSIGN_OR_RETURN(operand, Operand::From(operand.parameter, operand.shape,
                                                      operand.integers, std::move(values)));
  }
  return tensor;
}

}  // namespace tensorand
