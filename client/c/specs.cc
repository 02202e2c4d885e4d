// Writes a distribution's parameters, in a spec and in a recipe that has lost their values.

#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/c/boundary.h"
#include "client/c/objects.h"
#include "kernels/saved/parameters.h"
#include "kernels/tensor/arithmetic_name.h"

namespace tensorand::c {
namespace {

// Calls visit(parameter, value, is_last), where `is_last` says that `name` stands for the last
// integer of a range and not for its end.
template <typename Visitor>
absl::Status VisitParameter(Distribution& distribution, std::string_view name,
                            const Visitor& visit) {
  std::vector<std::string_view> others;
  bool found = false;
  const auto look = [&]<typename T>(const auto& parameter, T& value) -> absl::Status {
    others.push_back(parameter.name);
    const bool is_last = kIsRangeEnd<T> && name == OperandName<T>(parameter.name);
    if (name != parameter.name && !is_last) return absl::OkStatus();
    found = true;
    return visit(parameter, value, is_last);
  };
  TENSORAND_RETURN_IF_ERROR(ForEachParameter(distribution, look));
  if (found) return absl::OkStatus();
  return InvalidField("parameter", Name(distribution), " has no ", Quoted(name), "; it has ",
                      others.empty() ? "none" : absl::StrJoin(others, ", "));
}

template <typename Number>
absl::Status SetNumber(tensorand_spec& spec, std::string_view name, Number number) {
  const auto set = [&]<typename T>(const auto& parameter, T& value,
                                   [[maybe_unused]] bool is_last) -> absl::Status {
    if constexpr (std::is_same_v<T, double>) {
      value = static_cast<double>(number);
    } else if constexpr (std::is_same_v<Number, double>) {
      return InvalidField(name, "must be an integer");
    } else if constexpr (kIsRangeEnd<T>) {
      value = absl::int128{number} + (is_last ? 1 : 0);
    } else {
      if (absl::int128{static_cast<T>(number)} != absl::int128{number}) {
        return InvalidField(name, number,
                            std::is_same_v<T, bool> ? " is not 0 or 1" : " is too large");
      }
      value = static_cast<T>(number);
    }
    std::erase_if(spec.tensor.operands, [&](const Operand& operand) {
      return operand.parameter == OperandName<T>(parameter.name);
    });
    spec.missing.erase(parameter.name);
    return absl::OkStatus();
  };
  return VisitParameter(spec.tensor.distribution, name, set);
}

// Gives `use` the parameter's own name, and a way to make its operand for a shape.
template <typename Number, typename Use>
absl::Status WithOperand(Distribution& distribution, std::string_view name,
                         std::span<const Number> numbers, const Use& use) {
  const auto make = [&]<typename T>(const auto& parameter, T& /*value*/, bool is_last) {
    const std::string saved_name = OperandName<T>(parameter.name);
    return use(parameter.name, saved_name, [&](const Shape& shape) -> absl::StatusOr<Operand> {
      TENSORAND_ASSIGN_OR_RETURN(const OperandSlot slot, FindSlot(distribution, saved_name));
      if (slot.integers != std::is_integral_v<Number>) {
        return InvalidField(name, "must have ", slot.integers ? "integers" : "reals");
      }
      if (!kIsRangeEnd<T> || is_last) return Operand::Of(saved_name, shape, numbers);
      std::vector<Number> lasts(numbers.begin(), numbers.end());
      for (Number& last : lasts) {
        if (last == std::numeric_limits<Number>::min())
          return InvalidField(name, "must be above low");
        --last;
      }
      return Operand::Of(saved_name, shape, std::span<const Number>(lasts));
    });
  };
  return VisitParameter(distribution, name, make);
}

template <typename Number>
tensorand_status SetTensor(tensorand_spec* spec, const char* name, const Number* values,
                           const int64_t* sizes, size_t rank) {
  return Guard({{"spec", spec}, {"parameter", name}, {"values", values}, {"shape", sizes, rank}},
               [&]() -> absl::Status {
                 TENSORAND_ASSIGN_OR_RETURN(const Shape shape, ShapeOf(sizes, rank));
                 TENSORAND_RETURN_IF_ERROR(ValidateShape(shape));
                 TensorSpec& tensor = spec->tensor;
                 const auto add = [&](std::string_view own_name, const std::string& saved_name,
                                      const auto& make) -> absl::Status {
                   TENSORAND_ASSIGN_OR_RETURN(Operand operand, make(shape));
                   std::erase_if(tensor.operands,
                                 [&](const Operand& old) { return old.parameter == saved_name; });
                   tensor.operands.push_back(std::move(operand));
                   SortOperands(tensor);
                   spec->missing.erase(own_name);
                   return absl::OkStatus();
                 };
                 return WithOperand(tensor.distribution, name,
                                    std::span(values, ElementCount(shape)), add);
               });
}

template <typename Number>
tensorand_status Restore(tensorand_recipe* recipe, const char* name, const Number* values,
                         size_t count) {
  return Guard({{"recipe", recipe}, {"parameter", name}, {"values", values, count}}, [&] {
    TensorSpec& tensor = recipe->recipe.tensor;
    const auto restore = [&](std::string_view /*own_name*/, const std::string& saved_name,
                             const auto& make) -> absl::Status {
      const auto pinned = std::ranges::find(tensor.operands, saved_name, &Operand::parameter);
      if (pinned == tensor.operands.end())
        return InvalidField(name, "is not a tensor in this recipe");
      TENSORAND_ASSIGN_OR_RETURN(Operand operand, make(pinned->shape));
      if (operand.digest != pinned->digest) {
        return InvalidField(name, "has other values than those that the recipe was drawn with");
      }
      *pinned = std::move(operand);
      return absl::OkStatus();
    };
    return WithOperand(tensor.distribution, name, std::span(values, count), restore);
  });
}

template <typename Number>
tensorand_status GuardedSet(tensorand_spec* spec, const char* name, Number number) {
  return Guard({{"spec", spec}, {"parameter", name}},
               [&] { return SetNumber(*spec, name, number); });
}

}  // namespace
}  // namespace tensorand::c

using tensorand::c::Guard;

tensorand_status tensorand_spec_new(const char* distribution, const int64_t* shape, size_t rank,
                                    tensorand_spec** out) {
  return Guard({{"distribution", distribution}, {"shape", shape, rank}, {"out", out}},
               [&]() -> absl::Status {
                 auto spec = std::make_unique<tensorand_spec>();
                 TENSORAND_ASSIGN_OR_RETURN(spec->tensor.distribution,
                                            tensorand::DistributionNamed(distribution));
                 TENSORAND_ASSIGN_OR_RETURN(spec->tensor.shape, tensorand::c::ShapeOf(shape, rank));
                 const auto note = [&](const auto& parameter, const auto& /*value*/) {
                   if (parameter.required) spec->missing.insert(parameter.name);
                   return absl::OkStatus();
                 };
                 TENSORAND_RETURN_IF_ERROR(ForEachParameter(spec->tensor.distribution, note));
                 *out = spec.release();
                 return absl::OkStatus();
               });
}

tensorand_status tensorand_spec_set_dtype(tensorand_spec* spec, const char* dtype) {
  return Guard({{"spec", spec}, {"dtype", dtype}}, [&]() -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(spec->tensor.dtype, tensorand::ParseDType(dtype));
    spec->options.default_dtype = false;
    return absl::OkStatus();
  });
}

tensorand_status tensorand_spec_set_real(tensorand_spec* spec, const char* parameter,
                                         double value) {
  return tensorand::c::GuardedSet(spec, parameter, value);
}

tensorand_status tensorand_spec_set_integer(tensorand_spec* spec, const char* parameter,
                                            int64_t value) {
  return tensorand::c::GuardedSet(spec, parameter, value);
}

tensorand_status tensorand_spec_set_unsigned(tensorand_spec* spec, const char* parameter,
                                             uint64_t value) {
  return tensorand::c::GuardedSet(spec, parameter, value);
}

tensorand_status tensorand_spec_set_reals(tensorand_spec* spec, const char* parameter,
                                          const double* values, const int64_t* shape, size_t rank) {
  return tensorand::c::SetTensor(spec, parameter, values, shape, rank);
}

tensorand_status tensorand_spec_set_integers(tensorand_spec* spec, const char* parameter,
                                             const int64_t* values, const int64_t* shape,
                                             size_t rank) {
  return tensorand::c::SetTensor(spec, parameter, values, shape, rank);
}

tensorand_status tensorand_spec_set_diagonal(tensorand_spec* spec, int64_t num, int64_t step,
                                             double value) {
  return Guard({{"spec", spec}}, [&] {
    spec->tensor.diagonal = {num, step, value};
    return absl::OkStatus();
  });
}

tensorand_status tensorand_spec_set_op_seed(tensorand_spec* spec, int64_t op_seed) {
  return Guard({{"spec", spec}}, [&] {
    spec->options.op_seed = op_seed;
    return absl::OkStatus();
  });
}

tensorand_status tensorand_spec_set_arithmetic(tensorand_spec* spec, const char* arithmetic) {
  return Guard({{"spec", spec}, {"arithmetic", arithmetic}}, [&]() -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(spec->options.arithmetic,
                               tensorand::ParseArithmetic("arithmetic", arithmetic));
    return absl::OkStatus();
  });
}

void tensorand_spec_free(tensorand_spec* spec) { delete spec; }

tensorand_status tensorand_recipe_set_reals(tensorand_recipe* recipe, const char* parameter,
                                            const double* values, size_t count) {
  return tensorand::c::Restore(recipe, parameter, values, count);
}

tensorand_status tensorand_recipe_set_integers(tensorand_recipe* recipe, const char* parameter,
                                               const int64_t* values, size_t count) {
  return tensorand::c::Restore(recipe, parameter, values, count);
}
