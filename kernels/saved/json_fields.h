#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "nlohmann/json.hpp"

namespace tensorand {

using Json = nlohmann::ordered_json;

// Reads a JSON object by protobuf's rules: a name may be in camel case, a number may be quoted, and
// null is the same as absent. The first failure goes to `status`, and reading goes on harmlessly.
class JsonFields {
 public:
  JsonFields(std::string_view name, Json object, absl::Status& status);
  JsonFields(const JsonFields&) = delete;
  JsonFields& operator=(const JsonFields&) = delete;
  // Fails if a field was not taken.
  ~JsonFields();

  // T is Json, std::string, bool, double, int64_t, uint64_t, uint32_t or a vector of int64_t.
  template <typename T>
  std::optional<T> Take(std::string_view name) {
    std::optional<Json> json = Remove(name);
    T value{};
    if (!json) return std::nullopt;
    if (!Convert(*std::move(json), value))
      Fail(InvalidField(name, "has a value of the wrong kind"));
    return value;
  }

  std::string TakeBytes(std::string_view name);
  // The place of the value among `names`, which may also be given itself; 0 if absent.
  int TakeEnum(std::string_view name, const std::vector<std::string>& names);

  void Fail(const absl::Status& failure) { status_.Update(failure); }

 private:
  std::optional<Json> Remove(std::string_view name);

  static bool Convert(Json json, Json& value);
  static bool Convert(const Json& json, std::string& value);
  static bool Convert(const Json& json, bool& value);
  static bool Convert(const Json& json, double& value);
  static bool Convert(const Json& json, int64_t& value);
  static bool Convert(const Json& json, uint64_t& value);
  static bool Convert(const Json& json, uint32_t& value);
  static bool Convert(const Json& json, std::vector<int64_t>& values);

  std::string name_;
  Json rest_;
  absl::Status& status_;
};

// Refuses text that is long, deeply nested or not JSON, and an object that has a key twice.
absl::StatusOr<Json> ParseSmallJson(std::string_view field, std::string_view text);

}  // namespace tensorand
