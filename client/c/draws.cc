#include <algorithm>
#include <memory>

#include "client/c/boundary.h"
#include "client/c/objects.h"
#include "kernels/builtin.h"
#include "kernels/generator/this_process.h"
#include "kernels/saved/json.h"
#include "kernels/selection/operand_checks.h"
#include "kernels/selection/selected_bytes.h"

namespace tensorand::c {
namespace {

static_assert(TENSORAND_MAX_RANK == kMaxRank);

const Selection& OrAll(const tensorand_selection* given) {
  static const Selection* const kAll = new Selection;
  return given != nullptr ? given->selection : *kAll;
}

absl::StatusOr<Destination> DestinationOf(const tensorand_target& target) {
  if (target.data == nullptr && target.size > 0) return InvalidField("out", "its data is NULL");
  Destination out{.bytes = {static_cast<std::byte*>(target.data), target.size},
                  .queue = target.cuda_stream};
  if (target.strides != nullptr) {
    TENSORAND_ASSIGN_OR_RETURN(out.strides, ShapeOf(target.strides, target.rank));
  }
  if (target.device != nullptr) {
    TENSORAND_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(target.device));
    TENSORAND_ASSIGN_OR_RETURN(out.device, ThisProcess().Find(name));
  }
  return out;
}

absl::Status Measure(const TensorSpec& tensor, const Selection& selection, tensorand_info& out) {
  TENSORAND_ASSIGN_OR_RETURN(const Region region, Region::Resolve(tensor.shape, selection));
  TENSORAND_ASSIGN_OR_RETURN(const int64_t bytes, SelectedBytes(region, tensor.dtype));
  // Each dtype's name is a literal, and so ends with a zero.
  out = {.dtype = Name(tensor.dtype).data(),  // NOLINT(bugprone-suspicious-stringview-data-usage)
         .element_size = static_cast<size_t>(SizeOf(tensor.dtype)),
         .size = static_cast<size_t>(bytes),
         .rank = region.shape().size()};
  std::ranges::copy(region.shape(), out.shape);
  return absl::OkStatus();
}

absl::StatusOr<BegunDraw> Begin(tensorand_generator& from, const tensorand_spec& spec,
                                const Selection& selection, const tensorand_target& target) {
  TENSORAND_RETURN_IF_ERROR(spec.CheckComplete());
  TENSORAND_ASSIGN_OR_RETURN(Destination out, DestinationOf(target));
  const MutexLock lock(from.mutex);
  return from.generator.Begin(spec.tensor, spec.options, selection, std::move(out));
}

}  // namespace
}  // namespace tensorand::c

using tensorand::BuiltinRegistry;
using tensorand::c::Guard;
using tensorand::c::OrAll;

tensorand_status tensorand_measure(const tensorand_generator* generator, const tensorand_spec* spec,
                                   const tensorand_selection* selection, tensorand_info* out) {
  return Guard({{"generator", generator}, {"spec", spec}, {"out", out}}, [&]() -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(spec->CheckComplete());
    TENSORAND_ASSIGN_OR_RETURN(
        const tensorand::Recipe recipe,
        BuiltinRegistry().Plan(generator->state(), spec->tensor, spec->options));
    return tensorand::c::Measure(recipe.tensor, OrAll(selection), *out);
  });
}

tensorand_status tensorand_draw(tensorand_generator* generator, const tensorand_spec* spec,
                                const tensorand_selection* selection, const tensorand_target* out,
                                tensorand_recipe** recipe) {
  if (recipe != nullptr) *recipe = nullptr;
  return Guard({{"generator", generator}, {"spec", spec}, {"out", out}}, [&]() -> absl::Status {
    auto kept = recipe != nullptr ? std::make_unique<tensorand_recipe>() : nullptr;
    TENSORAND_ASSIGN_OR_RETURN(tensorand::BegunDraw draw,
                               tensorand::c::Begin(*generator, *spec, OrAll(selection), *out));
    if (recipe != nullptr) {
      kept->recipe = std::move(draw.recipe);
      *recipe = kept.release();
    }
    return draw.fill.Run();
  });
}

tensorand_status tensorand_reserve(tensorand_generator* generator, const tensorand_spec* spec,
                                   tensorand_recipe** out) {
  return Guard({{"generator", generator}, {"spec", spec}, {"out", out}}, [&]() -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(spec->CheckComplete());
    auto kept = std::make_unique<tensorand_recipe>();
    const tensorand::MutexLock lock(generator->mutex);
    tensorand::Generator moved = generator->generator;
    TENSORAND_ASSIGN_OR_RETURN(kept->recipe, moved.Reserve(spec->tensor, spec->options));
    TENSORAND_RETURN_IF_ERROR(CheckWholeOperands(kept->recipe.tensor));
    generator->generator = std::move(moved);
    *out = kept.release();
    return absl::OkStatus();
  });
}

tensorand_status tensorand_recipe_measure(const tensorand_recipe* recipe,
                                          const tensorand_selection* selection,
                                          tensorand_info* out) {
  return Guard({{"recipe", recipe}, {"out", out}}, [&] {
    return tensorand::c::Measure(recipe->recipe.tensor, OrAll(selection), *out);
  });
}

tensorand_status tensorand_recipe_expand(const tensorand_recipe* recipe,
                                         const tensorand_selection* selection,
                                         const tensorand_target* out) {
  return Guard({{"recipe", recipe}, {"out", out}}, [&]() -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(const auto destination, tensorand::c::DestinationOf(*out));
    TENSORAND_ASSIGN_OR_RETURN(
        auto fill, tensorand::Fill::Create(recipe->recipe, OrAll(selection), destination));
    return fill.Run();
  });
}

tensorand_status tensorand_recipe_to_json(const tensorand_recipe* recipe, char** json) {
  return Guard({{"recipe", recipe}, {"json", json}}, [&] {
    *json = tensorand::c::Copied(ToJson(recipe->recipe));
    return absl::OkStatus();
  });
}

tensorand_status tensorand_recipe_from_json(const char* json, size_t size, tensorand_recipe** out) {
  return Guard({{"json", json, size}, {"out", out}}, [&]() -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(auto recipe, RecipeFromJson({json, size}, BuiltinRegistry()));
    *out = new tensorand_recipe{std::move(recipe)};
    return absl::OkStatus();
  });
}

void tensorand_recipe_free(tensorand_recipe* recipe) { delete recipe; }
