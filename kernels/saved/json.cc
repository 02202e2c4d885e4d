#include "kernels/saved/json.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "kernels/saved/checksum.h"
#include "kernels/saved/json_fields.h"
#include "kernels/saved/parameters.h"

namespace tensorand {
namespace {

std::vector<std::string> DTypeNames() {
  std::vector<std::string> names = {"DTYPE_UNSPECIFIED"};
  for (const DTypeTraits& traits : kDTypeTraits) {
    names.push_back("DTYPE_" + absl::AsciiStrToUpper(Name(traits.dtype)));
  }
  return names;
}

std::vector<std::string> ArithmeticNames() {
  return {"ARITHMETIC_UNSPECIFIED", "ARITHMETIC_PORTABLE", "ARITHMETIC_HARDWARE"};
}

// A reader in JavaScript would round a long integer, so they are all quoted.
template <typename T>
Json Written(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return std::isinf(value) ? Json(value > 0 ? "Infinity" : "-Infinity") : Json(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value;
  } else {
    return absl::StrCat(value);
  }
}

Json Written(const Shape& shape) {
  Json sizes = Json::array();
  for (const int64_t size : shape) sizes.push_back(Written(size));
  return sizes;
}

Json Written(const State& state) {
  Json json = {{"format_version", kFormatVersion},
               {"stream", ToString(state.stream)},
               {"seed", Written(state.seed)}};
  if (state.position.offset != 0) json["offset"] = Written(state.position.offset);
  if (!state.position.engine.empty()) json["engine"] = absl::Base64Escape(state.position.engine);
  return json;
}

Json Written(const TensorSpec& tensor) {
  Json json = {{"shape", Written(tensor.shape)},
               {"dtype", DTypeNames()[static_cast<int>(tensor.dtype)]}};
  if (const auto& diagonal = tensor.diagonal) {
    json["diagonal"] = {{"num", Written(diagonal->num)},
                        {"step", Written(diagonal->step)},
                        {"value", Written(diagonal->value)}};
  }
  if (tensor.noncontiguous) json["noncontiguous"] = true;
  for (const Operand& operand : tensor.operands) {
    json["operands"].push_back({{"parameter", operand.parameter},
                                {"shape", Written(operand.shape)},
                                {"digest", Written(operand.digest)}});
  }
  Json& parameters = json[FieldNameOf(tensor.distribution)] = Json::object();
  ForEachSavedParameter(tensor, [&](const SavedParameter& parameter) {
    parameters[absl::StrCat(parameter.name, parameter.suffix)] =
        std::visit([](auto value) { return Written(value); }, parameter.value);
  });
  return json;
}

State ReadState(JsonFields& fields, const Registry& registry) {
  fields.Fail(CheckFormatVersion(fields.Take<uint32_t>("format_version").value_or(0)));
  const absl::StatusOr<StreamId> stream =
      registry.ParseStream(fields.Take<std::string>("stream").value_or(""));
  fields.Fail(stream.status());
  const std::optional<uint64_t> seed = fields.Take<uint64_t>("seed");
  if (!seed) fields.Fail(InvalidField("seed", "is required"));
  return {stream.value_or(StreamId{}),
          seed.value_or(0),
          {fields.Take<uint64_t>("offset").value_or(0), fields.TakeBytes("engine")}};
}

void ReadParameters(JsonFields& fields, TensorSpec& tensor) {
  const auto read = [&]<typename T>(const auto& parameter, T& value) {
    const std::string name = OperandName<T>(parameter.name);
    auto forms = std::ranges::count(tensor.operands, name, &Operand::parameter);
    const auto take = [&]<typename Saved>(std::optional<Saved> saved) {
      if (!saved) return;
      ++forms;
      value = *saved;
      if constexpr (kIsRangeEnd<T>) ++value;
    };
    if constexpr (kIsRangeEnd<T>) {
      take(fields.Take<int64_t>(name));
      take(fields.Take<uint64_t>(absl::StrCat(parameter.name, kInclusiveUnsigned)));
    } else {
      take(fields.Take<T>(name));
    }
    if (forms > 1) return InvalidField(name, "is given twice");
    return forms == 0 && parameter.required ? InvalidField(name, "is required") : absl::OkStatus();
  };
  fields.Fail(ForEachParameter(tensor.distribution, read));
}

Operand ReadOperand(JsonFields& fields, const Distribution& distribution) {
  Operand operand{.parameter = fields.Take<std::string>("parameter").value_or(""),
                  .shape = fields.Take<Shape>("shape").value_or(Shape{})};
  const absl::StatusOr<OperandSlot> slot = FindSlot(distribution, operand.parameter);
  fields.Fail(slot.status());
  operand.integers = slot.ok() && slot->integers;
  const std::optional<uint64_t> digest = fields.Take<uint64_t>("digest");
  if (!digest) fields.Fail(InvalidField("digest", "is required"));
  operand.digest = digest.value_or(0);
  return operand;
}

TensorSpec ReadTensor(Json json, absl::Status& status) {
  JsonFields fields("tensor", std::move(json), status);
  TensorSpec tensor;
  std::optional<Json> parameters;
  for (const Distribution& candidate : EveryDistribution()) {
    std::optional<Json> given = fields.Take<Json>(FieldNameOf(candidate));
    if (!given) continue;
    if (parameters) fields.Fail(InvalidField("distribution", "is given twice"));
    parameters.swap(given);
    tensor = {candidate};
  }
  if (!parameters) fields.Fail(InvalidField("distribution", "is required"));
  tensor.shape = fields.Take<Shape>("shape").value_or(Shape{});
  if (const int dtype = fields.TakeEnum("dtype", DTypeNames()))
    tensor.dtype = static_cast<DType>(dtype);
  tensor.noncontiguous = fields.Take<bool>("noncontiguous").value_or(false);
  if (std::optional<Json> given = fields.Take<Json>("diagonal")) {
    JsonFields diagonal("diagonal", *std::move(given), status);
    tensor.diagonal = {diagonal.Take<int64_t>("num").value_or(0),
                       diagonal.Take<int64_t>("step").value_or(0),
                       diagonal.Take<double>("value").value_or(1)};
  }
  for (Json& given : fields.Take<Json>("operands").value_or(Json::array())) {
    JsonFields operand("operands", std::move(given), status);
    tensor.operands.push_back(ReadOperand(operand, tensor.distribution));
  }
  if (status.ok()) SortOperands(tensor);
  JsonFields named(Name(tensor.distribution), parameters.value_or(Json::object()), status);
  ReadParameters(named, tensor);
  return tensor;
}

// `read` takes every field but the checksum.
template <typename Value, typename Reader>
absl::StatusOr<Value> Read(std::string_view field, std::string_view text, const Registry& registry,
                           const Reader& read) {
  TENSORAND_ASSIGN_OR_RETURN(Json json, ParseSmallJson(field, text));
  absl::Status status;
  std::optional<uint32_t> checksum;
  Value value;
  {
    JsonFields fields(field, std::move(json), status);
    value = read(fields, status);
    checksum = fields.Take<uint32_t>("checksum");
  }
  TENSORAND_RETURN_IF_ERROR(status);
  if (checksum && checksum != ChecksumOf(value)) return Damaged(field);
  TENSORAND_RETURN_IF_ERROR(registry.Validate(value));
  return value;
}

}  // namespace

std::string ToJson(const State& state) {
  Json json = Written(state);
  json["checksum"] = ChecksumOf(state);
  return json.dump(1) + '\n';
}

std::string ToJson(const Recipe& recipe) {
  Json json = Written(recipe.start);
  json["tensor"] = Written(recipe.tensor);
  json["arithmetic"] = ArithmeticNames()[SavedNumber(recipe.arithmetic)];
  if (recipe.op_seeded) json["op_seeded"] = true;
  json["checksum"] = ChecksumOf(recipe);
  return json.dump(1) + '\n';
}

absl::StatusOr<State> StateFromJson(std::string_view text, const Registry& registry) {
  return Read<State>("state", text, registry, [&](JsonFields& fields, absl::Status& /*status*/) {
    return ReadState(fields, registry);
  });
}

absl::StatusOr<Recipe> RecipeFromJson(std::string_view text, const Registry& registry) {
  return Read<Recipe>("recipe", text, registry, [&](JsonFields& fields, absl::Status& status) {
    Recipe recipe{.start = ReadState(fields, registry)};
    recipe.tensor = ReadTensor(fields.Take<Json>("tensor").value_or(Json::object()), status);
    if (fields.TakeEnum("arithmetic", ArithmeticNames()) == SavedNumber(Arithmetic::kHardware)) {
      recipe.arithmetic = Arithmetic::kHardware;
    }
    recipe.op_seeded = fields.Take<bool>("op_seeded").value_or(false);
    return recipe;
  });
}

}  // namespace tensorand
