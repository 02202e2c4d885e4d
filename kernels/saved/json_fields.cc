#include "kernels/saved/json_fields.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"

namespace tensorand {
namespace {

std::string CamelCase(std::string_view name) {
  std::string camel;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_')
      camel += i > 0 && name[i - 1] == '_' ? absl::ascii_toupper(name[i]) : name[i];
  }
  return camel;
}

template <typename Integer>
bool ConvertInteger(const Json& json, Integer& value) {
  if (json.is_string()) return absl::SimpleAtoi(json.get_ref<const std::string&>(), &value);
  if (json.is_number_integer()) return absl::SimpleAtoi(json.dump(), &value);
  if (!json.is_number_float()) return false;
  // Beyond this, an editor that wrote it as a real number has rounded it.
  constexpr double kExact = 0x1p53;
  const double real = json.get<double>();
  return real == std::floor(real) && std::abs(real) <= kExact &&
         absl::SimpleAtoi(absl::StrCat(static_cast<int64_t>(real)), &value);
}

}  // namespace

JsonFields::JsonFields(std::string_view name, Json object, absl::Status& status)
    : name_(name), rest_(std::move(object)), status_(status) {
  if (rest_.is_object()) return;
  Fail(InvalidField(name, "must be a JSON object"));
  rest_ = Json::object();
}

JsonFields::~JsonFields() {
  if (rest_.empty()) return;
  Fail(
      WithReason("UNKNOWN_FIELD", InvalidField(name_, "has the field ", Quoted(rest_.begin().key()),
                                               ", which this release of Tensorand does not know")));
}

std::optional<Json> JsonFields::Remove(std::string_view name) {
  auto found = rest_.find(std::string(name));
  if (found == rest_.end()) found = rest_.find(CamelCase(name));
  if (found == rest_.end()) return std::nullopt;
  Json value = std::move(*found);
  rest_.erase(found);
  if (value.is_null()) return std::nullopt;
  return std::make_optional<Json>(std::move(value));
}

std::string JsonFields::TakeBytes(std::string_view name) {
  const std::string text = Take<std::string>(name).value_or("");
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes) && !absl::WebSafeBase64Unescape(text, &bytes)) {
    Fail(InvalidField(name, "is not in base64"));
  }
  return bytes;
}

int JsonFields::TakeEnum(std::string_view name, const std::vector<std::string>& names) {
  const Json given = Remove(name).value_or(0);
  for (int place = 0; place < std::ssize(names); ++place) {
    if (given == place || given == names[place]) return place;
  }
  Fail(InvalidField(name, Quoted(given.dump()), " is not known to this release of Tensorand"));
  return 0;
}

bool JsonFields::Convert(Json json, Json& value) {
  value = std::move(json);
  return true;
}

bool JsonFields::Convert(const Json& json, std::string& value) {
  if (json.is_string()) json.get_to(value);
  return json.is_string();
}

bool JsonFields::Convert(const Json& json, bool& value) {
  value = json == true;
  return json.is_boolean();
}

bool JsonFields::Convert(const Json& json, double& value) {
  if (json.is_string()) return absl::SimpleAtod(json.get_ref<const std::string&>(), &value);
  if (json.is_number()) json.get_to(value);
  // The parser reads "-0", and nothing else, as a signed integer that is zero.
  if (json.type() == Json::value_t::number_integer && value == 0) value = -0.0;
  return json.is_number();
}

bool JsonFields::Convert(const Json& json, int64_t& value) { return ConvertInteger(json, value); }
bool JsonFields::Convert(const Json& json, uint64_t& value) { return ConvertInteger(json, value); }
bool JsonFields::Convert(const Json& json, uint32_t& value) { return ConvertInteger(json, value); }

bool JsonFields::Convert(const Json& json, std::vector<int64_t>& values) {
  const auto append = [&](const Json& item) { return Convert(item, values.emplace_back()); };
  return json.is_array() && std::all_of(json.begin(), json.end(), append);
}

absl::StatusOr<Json> ParseSmallJson(std::string_view field, std::string_view text) {
  constexpr size_t kLongest = size_t{1} << 20;
  constexpr int kDeepest = 8;
  constexpr size_t kMostKeys = 32;
  if (text.size() > kLongest) return InvalidField(field, "is above the limit of 1 MiB");
  std::vector<std::set<std::string>> keys(kDeepest + 2);
  std::string_view fault;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepest) fault = "it is nested too deeply";
    if (!fault.empty()) return false;
    if (event == Json::parse_event_t::object_start) keys[depth + 1].clear();
    if (event != Json::parse_event_t::key) return true;
    if (!keys[depth].insert(parsed.get<std::string>()).second) fault = "it has a key twice";
    if (keys[depth].size() > kMostKeys) fault = "it has too many keys";
    return true;
  };
  Json json = Json::parse(text, watch, /*allow_exceptions=*/false);
  if (fault.empty() && json.is_discarded()) fault = "its syntax is wrong";
  if (!fault.empty()) return InvalidField(field, "is not a ", field, " in UTF-8 JSON: ", fault);
  return absl::StatusOr<Json>(absl::in_place, std::move(json));
}

}  // namespace tensorand
