#include "kernels/selection/operand_checks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"
#include "kernels/selection/operand_bounds.h"
#include "kernels/selection/operand_map.h"

namespace tensorand {
namespace {

using native::Arguments;
using Checker = absl::FunctionRef<absl::Status(const Arguments&)>;

template <native::HasSampler D>
absl::Status CheckAsNumbers(const D& distribution, DType dtype) {
  TENSORAND_RETURN_IF_ERROR(distribution.Check(dtype, 1));
  // PyTorch lets a dtype round its counts, so whether they must fit is left to the stream.
  if (std::is_same_v<D, Binomial>) return absl::OkStatus();
  static constexpr native::DrawBits kUnused{PhiloxKey()};
  return native::ChooseSampler(
      distribution,
      native::SampledTensor{.dtype = dtype, .elements = 1, .bits = kUnused, .only_checks = true},
      [](const auto& /*sampler*/) { return absl::OkStatus(); });
}

// Every rule is monotonic in each parameter, so what holds at the extremes holds between them.
absl::Status CheckAtExtremes(const TensorSpec& tensor, Arguments arguments, Checker check) {
  for (size_t corner = 0; corner < size_t{1} << tensor.operands.size(); ++corner) {
    for (size_t i = 0; i < tensor.operands.size(); ++i) {
      const Operand& operand = tensor.operands[i];
      const OperandValues* values = operand.values.get();
      if (values == nullptr || values->on_gpu || values->numbers.empty()) return absl::OkStatus();
      arguments.bits.at(FindSlot(tensor.distribution, operand.parameter)->index) =
          (corner >> i & 1U) != 0 ? values->greatest : values->least;
    }
    TENSORAND_RETURN_IF_ERROR(check(arguments));
  }
  return absl::OkStatus();
}

// The steps that a check may take for the sake of its operands alone.
uint64_t StepsAllowedFor(const TensorSpec& tensor) {
  uint64_t steps = uint64_t{1} << 12;
  for (const Operand& operand : tensor.operands) steps += 16 * operand.values->numbers.size();
  return steps;
}

// And the most that it may take beyond those, however much is selected.
constexpr uint64_t kMostStepsForOutput = uint64_t{1} << 26;

absl::Status TooWidelyBroadcast(const TensorSpec& tensor) {
  return InvalidField(tensor.operands.front().parameter,
                      "is broadcast too widely to be checked element by element; give it whole, "
                      "and in the tensor's shape");
}

// Goes through the positions of a region, in as few steps as it can.
class Walk {
 public:
  Walk(const TensorSpec& tensor, const ArgumentMaps& maps, std::optional<Checker> check,
       uint64_t most_steps, Pacer& pacer)
      : tensor_(tensor), maps_(maps), check_(check), steps_left_(most_steps), pacer_(pacer) {}

  absl::Status Over(const Region& region) {
    // An element of a Dirichlet needs its whole row.
    const uint64_t row =
        RowFormOf(tensor_.distribution) == RowForm::kAligned ? RowLength(tensor_) : 1;
    return region.ForEachRuns(0, region.size(), [&](const Runs& runs, int64_t) -> absl::Status {
      for (uint64_t run = 0; run < runs.count; ++run) {
        const uint64_t start = runs.Start(run);
        TENSORAND_RETURN_IF_ERROR(
            Over(start / row * row, (start + runs.length + row - 1) / row * row));
      }
      return absl::OkStatus();
    });
  }

 private:
  absl::Status Over(uint64_t position, uint64_t end) {
    while (position < end) {
      std::array<OperandMap::Stretch, native::kMaxArguments> stretches{};
      uint64_t count = end - position;
      bool varies = false;
      for (size_t i = 0; i < stretches.size(); ++i) {
        if (maps_.maps[i].numbers == nullptr) continue;
        stretches[i] = maps_.maps[i].At(position);
        if (stretches[i].first == OperandMap::kMissing) {
          return InvalidField(NameOf(i), "its part lacks a value that the selection needs");
        }
        count = std::min(count, stretches[i].count);
        varies |= stretches[i].step != 0;
      }
      const uint64_t steps = check_ && varies ? count : 1;
      if (steps > steps_left_) return TooWidelyBroadcast(tensor_);
      steps_left_ -= steps;
      TENSORAND_RETURN_IF_ERROR(pacer_.Step());
      for (uint64_t step = 0; check_ && step < steps; ++step) {
        Arguments arguments = maps_.scalars;
        for (size_t i = 0; i < stretches.size(); ++i) {
          const uint64_t* numbers = maps_.maps[i].numbers;
          if (numbers != nullptr)
            arguments.bits[i] = numbers[stretches[i].first + step * stretches[i].step];
        }
        TENSORAND_RETURN_IF_ERROR((*check_)(arguments));
        TENSORAND_RETURN_IF_ERROR(pacer_.Step());
      }
      position += count;
    }
    return absl::OkStatus();
  }

  std::string_view NameOf(size_t index) const {
    return std::ranges::find(tensor_.operands, index,
                             [&](const Operand& operand) {
                               return FindSlot(tensor_.distribution, operand.parameter)->index;
                             })
        ->parameter;
  }

  const TensorSpec& tensor_;
  const ArgumentMaps& maps_;
  std::optional<Checker> check_;
  uint64_t steps_left_;
  Pacer& pacer_;
};

absl::Status CheckWeights(const TensorSpec& tensor, const OperandValues& weights, Pacer& pacer) {
  if (weights.on_gpu) return InvalidField("weights", "must be in the host's memory");
  const auto length = static_cast<size_t>(RowLength(tensor));
  const auto ragged = [&](uint64_t place) { return place % length != 0; };
  if (ragged(weights.run_length()) ||
      (weights.starts && std::ranges::any_of(*weights.starts, ragged))) {
    return InvalidField("weights", "its part must have whole rows");
  }
  if (weights.numbers.empty()) return absl::OkStatus();
  for (const uint64_t extreme : {weights.least, weights.greatest}) {
    TENSORAND_RETURN_IF_ERROR(CheckNotNegative("weights", std::bit_cast<double>(extreme)));
  }
  if (std::bit_cast<double>(weights.least) > 0) return absl::OkStatus();
  const bool replace = std::get<Categorical>(tensor.distribution).replace;
  const int64_t needed = replace ? 1 : LastSize(tensor.shape);
  for (size_t first = 0; first < weights.numbers.size(); first += length) {
    TENSORAND_RETURN_IF_ERROR(pacer.Step(length));
    const int64_t positive = std::ranges::count_if(weights.numbers.subspan(first, length),
                                                   [](uint64_t bits) { return bits << 1 != 0; });
    if (positive < needed) {
      return InvalidField("weights", "a row has ", positive, " above zero, but needs ", needed);
    }
  }
  return absl::OkStatus();
}

// Checks every element, by way of the operands' bounds at each position of `shared`.
absl::Status CheckAtBounds(const TensorSpec& tensor, const Shape& shared, Checker check,
                           Pacer& pacer) {
  std::vector<TensorSpec> corners = {{tensor.distribution, shared, tensor.dtype}};
  for (const Operand& operand : tensor.operands) {
    TENSORAND_ASSIGN_OR_RETURN(const std::vector<Operand> bounds, BoundsOf(operand, shared, pacer));
    std::vector<TensorSpec> more;
    for (const TensorSpec& corner : corners) {
      for (const Operand& bound : bounds) more.emplace_back(corner).operands.push_back(bound);
    }
    corners = std::move(more);
  }
  TENSORAND_ASSIGN_OR_RETURN(const Region all, Region::Resolve(shared, All{}));
  for (const TensorSpec& corner : corners) {
    TENSORAND_ASSIGN_OR_RETURN(const ArgumentMaps maps, ArgumentMaps::Of(corner));
    TENSORAND_RETURN_IF_ERROR(Walk(corner, maps, check, UINT64_MAX, pacer).Over(all));
  }
  return absl::OkStatus();
}

// A quick pass for the usual arrays of a uniform's bounds, whose extremes overlap: whether each
// interval is wider than any gap between the dtype's values there.
bool AreWideIntervals(const TensorSpec& tensor) {
  const std::vector<Operand>& bounds = tensor.operands;
  if (bounds.size() != 2 || bounds[0].shape != bounds[1].shape) return false;
  double largest = 0;
  for (const Operand& bound : bounds) {
    if (!IsWhole(bound) || bound.values->on_gpu) return false;
    for (const uint64_t bits : {bound.values->least, bound.values->greatest}) {
      const auto extreme = std::bit_cast<double>(bits);
      if (!CheckFinite(bound.parameter, extreme, tensor.dtype).ok()) return false;
      largest = std::max(largest, std::abs(extreme));
    }
  }
  const FloatFormat& format = TraitsOf(tensor.dtype).format;
  const double top = format.Up(largest);
  const double gap = format.Up(std::nextafter(top, HUGE_VAL)) - top;
  const size_t low = bounds[0].parameter == "low" ? 0 : 1;
  const auto is_wide = [gap](uint64_t from, uint64_t to) {
    return std::bit_cast<double>(to) - std::bit_cast<double>(from) > 2 * gap;
  };
  return gap > 0 &&
         std::ranges::equal(bounds[low].values->numbers, bounds[1 - low].values->numbers, is_wide);
}

// `region` may be null if the operands are whole.
absl::Status CheckElements(const TensorSpec& tensor, const ArgumentMaps& maps, const Region* region,
                           Checker check, Pacer& pacer) {
  const bool holds = CheckAtExtremes(tensor, maps.scalars, check).ok();
  const uint64_t allowed = StepsAllowedFor(tensor);
  const uint64_t most = allowed + kMostStepsForOutput;
  if (std::ranges::all_of(tensor.operands, IsWhole)) {
    if (holds) return absl::OkStatus();
    const Shape shared = SharedShape(tensor);
    const uint64_t selected = region == nullptr ? 0 : region->size();
    if (CornerCount(tensor, shared) <= static_cast<double>(std::min(allowed + selected, most))) {
      return CheckAtBounds(tensor, shared, check, pacer);
    }
    if (selected > most) return TooWidelyBroadcast(tensor);
  }
  if (region == nullptr) return absl::OkStatus();
  return Walk(tensor, maps, holds ? std::nullopt : std::optional(check), most, pacer).Over(*region);
}

absl::Status Check(const TensorSpec& tensor, const Region* region, const StopToken& stop) {
  TENSORAND_RETURN_IF_ERROR(Validate(tensor));
  TENSORAND_ASSIGN_OR_RETURN(const ArgumentMaps maps, ArgumentMaps::Of(tensor));
  Pacer pacer(stop);
  if (RowFormOf(tensor.distribution) == RowForm::kOwn) {
    TENSORAND_RETURN_IF_ERROR(CheckWeights(tensor, *tensor.operands.front().values, pacer));
  }
  // Any other dtype is a framework's, to which native's sampler has nothing to say.
  const bool is_native = std::ranges::count(NativeDTypesOf(tensor.distribution), tensor.dtype) > 0;
  const bool is_uniform = std::holds_alternative<Uniform>(tensor.distribution);
  if (is_native && is_uniform && AreWideIntervals(tensor)) return absl::OkStatus();
  const auto check_elements = [&]<typename D>(const D& distribution) {
    const auto check = [&](const Arguments& arguments) {
      const D element = WithArguments(distribution, arguments);
      if constexpr (native::HasSampler<D>) {
        if (is_native) return CheckAsNumbers(element, tensor.dtype);
      }
      return element.Check(tensor.dtype, 1);
    };
    return CheckElements(tensor, maps, region, check, pacer);
  };
  return std::visit(check_elements, tensor.distribution);
}

}  // namespace

bool IsWhole(const Operand& operand) {
  return operand.values != nullptr && !operand.values->starts;
}

absl::Status CheckExtremes(const TensorSpec& tensor,
                           absl::FunctionRef<absl::Status(const Distribution&)> check) {
  const auto check_corners = [&](const auto& distribution) {
    return CheckAtExtremes(tensor, native::ArgumentsOf(distribution), [&](const Arguments& corner) {
      return check(WithArguments(distribution, corner));
    });
  };
  return std::visit(check_corners, tensor.distribution);
}

absl::Status CheckOperands(const TensorSpec& tensor, const Region& region, const StopToken& stop) {
  return tensor.operands.empty() ? absl::OkStatus() : Check(tensor, &region, stop);
}

absl::Status CheckWholeOperands(const TensorSpec& tensor, const StopToken& stop) {
  if (tensor.operands.empty() || !std::ranges::all_of(tensor.operands, IsWhole))
    return absl::OkStatus();
  return Check(tensor, nullptr, stop);
}

}  // namespace tensorand
