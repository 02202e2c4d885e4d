#include "proto/translate_distribution.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/functional/overload.h"
#include "proto/translate.h"

namespace tensorand {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::OneofDescriptor;

// Where one distribution is on the wire.
struct WireForm {
  Distribution defaults;
  const FieldDescriptor* field;
  std::vector<const FieldDescriptor*> parameters;
};

// The field that carries the end of a range where that is beyond int64.
const FieldDescriptor* UnsignedTwin(const FieldDescriptor& field) {
  return field.containing_type()->FindFieldByName(absl::StrCat(field.name(), "_unsigned"));
}

absl::StatusOr<WireForm> Match(const Distribution& distribution, const Descriptor& spec) {
  const std::string name = FieldNameOf(distribution);
  WireForm form{distribution, spec.FindFieldByName(name)};
  if (form.field == nullptr || form.field->real_containing_oneof() == nullptr) {
    return InvalidField(name, "is not in the oneof of ", spec.name());
  }
  if (form.field->number() != FieldNumberOf(distribution)) {
    return InvalidField(name, "must have the number ", FieldNumberOf(distribution));
  }
  const Descriptor& message = *form.field->message_type();
  int more_fields = 0;
  const auto match = [&]<typename T>(const auto& parameter, const T& /*value*/) {
    const std::string wanted = OperandName<T>(parameter.name);
    const auto type = std::is_same_v<T, double> ? FieldDescriptor::TYPE_DOUBLE
                      : std::is_same_v<T, bool> ? FieldDescriptor::TYPE_BOOL
                                                : FieldDescriptor::TYPE_INT64;
    const FieldDescriptor* field = message.FindFieldByName(wanted);
    const bool in_order = field != nullptr && field->number() == std::ssize(form.parameters) + 1;
    if (!in_order || field->type() != type || !field->has_presence()) {
      return InvalidField(name, message.name(), " needs: optional ",
                          FieldDescriptor::TypeName(type), " ", wanted, " = ",
                          form.parameters.size() + 1);
    }
    form.parameters.push_back(field);
    if (!kIsRangeEnd<T>) return absl::OkStatus();
    ++more_fields;
    const FieldDescriptor* twin = UnsignedTwin(*field);
    if (twin == nullptr || twin->number() != field->number() + 1)
      return InvalidField(name, message.name(), " needs ", wanted, "_unsigned");
    return absl::OkStatus();
  };
  TENSORAND_RETURN_IF_ERROR(ForEachParameter(distribution, match));
  if (std::ssize(form.parameters) + more_fields != message.field_count()) {
    return InvalidField(name, message.name(), " has a field that is not a parameter");
  }
  return form;
}

// In the order of the variant.
absl::StatusOr<std::vector<WireForm>> MatchAll(const Descriptor& spec) {
  std::vector<WireForm> forms;
  for (const Distribution& distribution : EveryDistribution()) {
    TENSORAND_ASSIGN_OR_RETURN(forms.emplace_back(), Match(distribution, spec));
  }
  const OneofDescriptor& choices = *forms.front().field->real_containing_oneof();
  if (choices.field_count() == std::ssize(forms)) return forms;
  return InvalidField(choices.name(), "has a message that is not in the list of distributions");
}

const std::vector<WireForm>& Forms() {
  static const absl::NoDestructor kForms(MatchAll(*v1::TensorSpec::descriptor()).value());
  return *kForms;
}

template <typename T>
std::optional<T> ValueOf(const Message& message, const FieldDescriptor* field) {
  const auto& reflection = *message.GetReflection();
  if (!reflection.HasField(message, field)) return std::nullopt;
  if constexpr (std::is_same_v<T, double>) {
    return reflection.GetDouble(message, field);
  } else if constexpr (std::is_same_v<T, bool>) {
    return reflection.GetBool(message, field);
  } else if (field->type() == FieldDescriptor::TYPE_UINT64) {
    return static_cast<T>(reflection.GetUInt64(message, field)) + 1;
  } else {
    return T{reflection.GetInt64(message, field)} + (kIsRangeEnd<T> ? 1 : 0);
  }
}

absl::StatusOr<Distribution> Read(const WireForm& form, const v1::TensorSpec& tensor) {
  const Message& message = v1::TensorSpec::GetReflection()->GetMessage(tensor, form.field);
  TENSORAND_RETURN_IF_ERROR(
      CheckNoneUnknown(Name(form.defaults), message.GetReflection()->GetUnknownFields(message)));
  Distribution read = form.defaults;
  auto fields = form.parameters.begin();
  const auto read_one = [&]<typename T>(const auto& parameter, T& value) {
    const FieldDescriptor* field = *fields++;
    const std::optional<T> usual = ValueOf<T>(message, field);
    const std::optional<T> wide =
        kIsRangeEnd<T> ? ValueOf<T>(message, UnsignedTwin(*field)) : std::nullopt;
    const auto forms =
        std::ranges::count(tensor.operands(), field->name(), &v1::Operand::parameter) +
        usual.has_value() + wide.has_value();
    if (forms > 1) return InvalidField(field->name(), "is given twice");
    if (forms == 0 && parameter.required) return InvalidField(field->name(), "is required");
    value = usual.value_or(wide.value_or(value));
    return absl::OkStatus();
  };
  TENSORAND_RETURN_IF_ERROR(ForEachParameter(read, read_one));
  return read;
}

}  // namespace

absl::Status CheckDistributionsMatch(const Descriptor& spec) { return MatchAll(spec).status(); }

absl::Status CheckEncodable(const TensorSpec& tensor) {
  return ForEachParameter(
      tensor.distribution, []<typename T>(const auto& parameter, const T& value) {
        if constexpr (kIsRangeEnd<T>) {
          if (value <= INT64_MIN || value - 1 > UINT64_MAX) {
            return InvalidField(parameter.name, value, " is beyond the range of int64 and uint64");
          }
        }
        return absl::OkStatus();
      });
}

void WriteDistribution(const TensorSpec& tensor, v1::TensorSpec& out) {
  const FieldDescriptor* choice = Forms()[tensor.distribution.index()].field;
  Message* message = v1::TensorSpec::GetReflection()->MutableMessage(&out, choice);
  const auto& reflection = *message->GetReflection();
  ForEachSavedParameter(tensor, [&](const SavedParameter& parameter) {
    const FieldDescriptor* field = choice->message_type()->FindFieldByNumber(parameter.number);
    std::visit(absl::Overload{[&](double value) { reflection.SetDouble(message, field, value); },
                              [&](bool value) { reflection.SetBool(message, field, value); },
                              [&](int64_t value) { reflection.SetInt64(message, field, value); },
                              [&](uint64_t value) { reflection.SetUInt64(message, field, value); }},
               parameter.value);
  });
}

absl::StatusOr<Distribution> ReadDistribution(const v1::TensorSpec& tensor) {
  for (const WireForm& form : Forms()) {
    if (form.field->number() != tensor.distribution_case()) continue;
    return Read(form, tensor);
  }
  return InvalidField("distribution", "is required");
}

}  // namespace tensorand
