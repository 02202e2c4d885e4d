#include "proto/translate_distribution.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_replace.h"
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

bool IsOperand(const TensorSpec& tensor, const FieldDescriptor& field) {
  return std::ranges::count(tensor.operands, field.name(), &Operand::parameter) > 0;
}

absl::StatusOr<WireForm> Match(const Distribution& distribution, const Descriptor& spec) {
  const std::string name = absl::StrReplaceAll(Name(distribution), {{"-", "_"}});
  WireForm form{distribution, spec.FindFieldByName(name)};
  if (form.field == nullptr || form.field->real_containing_oneof() == nullptr) {
    return InvalidField(name, "is not in the oneof of ", spec.name());
  }
  const Descriptor& message = *form.field->message_type();
  int more_fields = 0;
  const auto match = [&]<typename T>(const auto& parameter, const T& /*value*/) {
    const std::string wanted = absl::StrCat(parameter.name, kIsRangeEnd<T> ? "_inclusive" : "");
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
    if (UnsignedTwin(*field) == nullptr)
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

const FieldDescriptor& FieldOf(const Distribution& distribution) {
  return *Forms()[distribution.index()].field;
}

void ForEachWireValue(const TensorSpec& tensor,
                      absl::FunctionRef<void(const FieldDescriptor&, WireValue)> visit) {
  auto fields = Forms()[tensor.distribution.index()].parameters.begin();
  const auto write = [&]<typename D, typename T>(const Parameter<D, T>& parameter, const T& value) {
    const FieldDescriptor& field = **fields++;
    if (IsOperand(tensor, field)) return absl::OkStatus();
    if constexpr (std::is_same_v<T, double>) {
      // JSON has no number for an infinity, so one that is the default is left out.
      if (!std::isinf(value) || value != D{}.*parameter.member) visit(field, value);
    } else if constexpr (kIsRangeEnd<T>) {
      visit(value - 1 > INT64_MAX ? *UnsignedTwin(field) : field,
            static_cast<int64_t>(absl::Int128Low64(value - 1)));
    } else {
      visit(field, int64_t{value});
    }
    return absl::OkStatus();
  };
  ForEachParameter(tensor.distribution, write).IgnoreError();
}

void WriteDistribution(const TensorSpec& tensor, v1::TensorSpec& out) {
  Message* message =
      v1::TensorSpec::GetReflection()->MutableMessage(&out, &FieldOf(tensor.distribution));
  const auto& reflection = *message->GetReflection();
  ForEachWireValue(tensor, [&](const FieldDescriptor& field, WireValue value) {
    if (const double* real = std::get_if<double>(&value))
      return reflection.SetDouble(message, &field, *real);
    const int64_t integer = std::get<int64_t>(value);
    if (field.type() == FieldDescriptor::TYPE_BOOL)
      return reflection.SetBool(message, &field, integer != 0);
    if (field.type() == FieldDescriptor::TYPE_UINT64)
      return reflection.SetUInt64(message, &field, integer);
    reflection.SetInt64(message, &field, integer);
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
