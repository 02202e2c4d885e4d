#include "kernels/testing/vectors.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"

namespace tensorand::test {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

constexpr std::string_view kFolder = "tests/vectors";

template <typename Integer>
Integer ParseInteger(std::string_view text) {
  absl::int128 value = 0;
  if (!absl::SimpleAtoi(text, &value)) throw std::runtime_error(absl::StrCat("bad integer ", text));
  return static_cast<Integer>(value);
}

const Value& Field(const Struct& object, std::string_view name) {
  const auto found = object.fields().find(name);
  return found == object.fields().end() ? Value::default_instance() : found->second;
}

// Infinities and long integers come as strings.
template <typename Number>
Number NumberIn(const Value& value, Number absent = {}) {
  if (value.has_number_value()) return static_cast<Number>(value.number_value());
  if (value.has_bool_value()) return static_cast<Number>(value.bool_value());
  if (!value.has_string_value()) return absent;
  if constexpr (std::is_floating_point_v<Number>) {
    return std::stod(value.string_value());
  } else {
    return ParseInteger<Number>(value.string_value());
  }
}

template <typename Number>
Number Get(const Struct& object, std::string_view name, Number absent) {
  return NumberIn(Field(object, name), absent);
}

template <typename T>
Operand OperandOf(std::string_view name, const google::protobuf::ListValue& list) {
  using Number = std::conditional_t<std::is_same_v<T, double>, double, int64_t>;
  std::vector<Number> numbers;
  for (const Value& value : list.values()) {
    numbers.push_back(NumberIn<Number>(value) - (kIsRangeEnd<T> ? 1 : 0));
  }
  return Operand::Of(OperandName<T>(name), {std::ssize(numbers)}, std::span<const Number>(numbers))
      .value();
}

// A parameter that is a list runs along the last dimension.
TensorSpec TensorOf(const Struct& draw) {
  TensorSpec tensor{DistributionNamed(Field(draw, "op").string_value()).value(),
                    {},
                    ParseDType(Field(draw, "dtype").string_value()).value()};
  const auto read = [&]<typename T>(const auto& parameter, T& value) {
    const Value& given = Field(draw, parameter.name);
    if (given.has_list_value())
      tensor.operands.push_back(OperandOf<T>(parameter.name, given.list_value()));
    value = NumberIn(given, value);
    return absl::OkStatus();
  };
  ForEachParameter(tensor.distribution, read).IgnoreError();
  return tensor;
}

Selection SelectionOf(std::string_view slice) {
  if (slice.empty()) return All{};
  Box box;
  for (const std::string_view range : absl::StrSplit(slice, ',')) {
    const std::pair<std::string_view, std::string_view> ends = absl::StrSplit(range, ':');
    box.ranges.push_back({ParseInteger<int64_t>(ends.first), ParseInteger<int64_t>(ends.second)});
  }
  return box;
}

VectorDraw DrawOf(const Struct& object) {
  VectorDraw draw{
      .tensor = TensorOf(object),
      .selection = SelectionOf(Field(object, "slice").string_value()),
      .sha256 = Field(object, "sha256").string_value(),
      .hash_binds = Field(object, "hash_binds").string_value(),
      .atol = Get(object, "atol", 0.0),
  };
  for (const Value& size : Field(object, "shape").list_value().values()) {
    draw.tensor.shape.push_back(static_cast<int64_t>(size.number_value()));
  }
  for (const Value& value : Field(object, "head").list_value().values()) {
    draw.head.push_back(value.number_value());
  }
  draw.tensor.noncontiguous = Field(object, "noncontiguous").bool_value();
  if (object.fields().contains("op_seed"))
    draw.options.op_seed = Get<int64_t>(object, "op_seed", 0);
  if (object.fields().contains("diag_num")) {
    draw.tensor.diagonal = {Get<int64_t>(object, "diag_num", 0),
                            Get<int64_t>(object, "diag_step", 0), Get(object, "diag_val", 1.0)};
  }
  return draw;
}

// JSON's numbers reach us as doubles, so this makes strings of the integers that may be too long.
std::string WithLongIntegersQuoted(std::string line) {
  for (const std::string_view key : {R"("seed": )", R"("low": )", R"("high": )"}) {
    for (size_t at = line.find(key); at != std::string::npos; at = line.find(key, at)) {
      at += key.size();
      const size_t end = line.find_first_not_of("-0123456789", at);
      if (line[end] == ',' || line[end] == '}') line.insert(end, 1, '"').insert(at, 1, '"');
    }
  }
  return line;
}

}  // namespace

std::vector<std::string> VectorFiles() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    if (entry.path().extension() == ".jsonl") files.push_back(entry.path().filename());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<VectorCase> ReadVectors(std::string_view file) {
  const std::string path = absl::StrCat(kFolder, "/", file);
  std::vector<VectorCase> cases;
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) {
    Struct object;
    const absl::Status parsed =
        google::protobuf::json::JsonStringToMessage(WithLongIntegersQuoted(line), &object);
    if (!parsed.ok()) throw std::runtime_error(absl::StrCat(path, ": ", parsed.message()));
    VectorCase& read = cases.emplace_back(Field(object, "name").string_value(),
                                          Field(object, "stream").string_value(),
                                          Get<uint64_t>(object, "seed", 0));
    for (const Value& draw : Field(object, "draws").list_value().values()) {
      read.draws.push_back(DrawOf(draw.struct_value()));
    }
  }
  if (cases.empty()) throw std::runtime_error(path + " is missing; run from the repository's root");
  return cases;
}

}  // namespace tensorand::test
