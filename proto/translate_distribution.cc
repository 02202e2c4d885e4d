#include "proto/translate_distribution.h"

#include <cmath>
#include <limits>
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

template <typename T>
constexpr bool kIsRangeEnd = std::is_same_v<T, absl::int128>;

// Where one distribution is on the wire.
struct WireForm {
  Distribution defaults;
  const FieldDescriptor* field;
  std::vector<const FieldDescriptor*> parameters;
};

absl::StatusOr<WireForm> Match(const Distribution& distribution, const Descriptor& spec) {
  const std::string name = absl::StrReplaceAll(Name(distribution), {{"-", "_"}});
  WireForm form{distribution, spec.FindFieldByName(name)};
  if (form.field == nullptr || form.field->real_containing_oneof() == nullptr) {
    return InvalidField(name, "is not in the oneof of ", spec.name());
  }
  const Descriptor& message = *form.field->message_type();
  const auto match = [&]<typename T>(const auto& parameter, const T& /*value*/) {
    const std::string wanted = absl::StrCat(parameter.name, kIsRangeEnd<T> ? "_inclusive" : "");
    const auto type =
        std::is_same_v<T, double> ? FieldDescriptor::TYPE_DOUBLE : FieldDescriptor::TYPE_INT64;
    const FieldDescriptor* field = message.FindFieldByName(wanted);
    const bool in_order = field != nullptr && field->number() == std::ssize(form.parameters) + 1;
    if (!in_order || field->type() != type || !field->has_presence()) {
      return InvalidField(name, message.name(), " needs: optional ",
                          FieldDescriptor::TypeName(type), " ", wanted, " = ",
                          form.parameters.size() + 1);
    }
    form.parameters.push_back(field);
    return absl::OkStatus();
  };
  TENSORAND_RETURN_IF_ERROR(ForEachParameter(distribution, match));
  if (std::ssize(form.parameters) != message.field_count()) {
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

absl::StatusOr<Distribution> Read(const WireForm& form, const Message& message) {
  const auto& reflection = *message.GetReflection();
  TENSORAND_RETURN_IF_ERROR(
      CheckNoneUnknown(Name(form.defaults), reflection.GetUnknownFields(message)));
  Distribution read = form.defaults;
  auto fields = form.parameters.begin();
  TENSORAND_RETURN_IF_ERROR(
      ForEachParameter(read, [&]<typename T>(const auto& parameter, T& value) {
        const FieldDescriptor* field = *fields++;
        if (!reflection.HasField(message, field)) {
          return parameter.required ? InvalidField(field->name(), "is required") : absl::OkStatus();
        }
        if constexpr (std::is_same_v<T, double>) {
          value = reflection.GetDouble(message, field);
        } else {
          value = T{reflection.GetInt64(message, field)} + (kIsRangeEnd<T> ? 1 : 0);
        }
        return absl::OkStatus();
      }));
  return read;
}

}  // namespace

absl::Status CheckDistributionsMatch(const Descriptor& spec) { return MatchAll(spec).status(); }

absl::Status CheckEncodable(const TensorSpec& tensor) {
  return ForEachParameter(
      tensor.distribution, []<typename T>(const auto& parameter, const T& value) {
        if constexpr (kIsRangeEnd<T>) {
          using Limits = std::numeric_limits<int64_t>;
          if (value <= Limits::min() || value - 1 > Limits::max()) {
            return InvalidField(parameter.name, value, " is beyond the range of int64");
          }
        }
        return absl::OkStatus();
      });
}

const FieldDescriptor& FieldOf(const Distribution& distribution) {
  return *Forms()[distribution.index()].field;
}

void ForEachWireValue(const Distribution& distribution,
                      absl::FunctionRef<void(const FieldDescriptor&, WireValue)> visit) {
  auto fields = Forms()[distribution.index()].parameters.begin();
  const auto write = [&]<typename D, typename T>(const Parameter<D, T>& parameter, const T& value) {
    const FieldDescriptor& field = **fields++;
    if constexpr (std::is_same_v<T, double>) {
      // JSON has no number for an infinity, so one that is the default is left out.
      if (!std::isinf(value) || value != D{}.*parameter.member) visit(field, value);
    } else {
      visit(field, static_cast<int64_t>(value - (kIsRangeEnd<T> ? 1 : 0)));
    }
    return absl::OkStatus();
  };
  ForEachParameter(distribution, write).IgnoreError();
}

void WriteDistribution(const Distribution& distribution, v1::TensorSpec& out) {
  Message* message = v1::TensorSpec::GetReflection()->MutableMessage(&out, &FieldOf(distribution));
  const auto& reflection = *message->GetReflection();
  ForEachWireValue(distribution, [&](const FieldDescriptor& field, WireValue value) {
    if (const double* real = std::get_if<double>(&value)) {
      reflection.SetDouble(message, &field, *real);
    } else {
      reflection.SetInt64(message, &field, std::get<int64_t>(value));
    }
  });
}

absl::StatusOr<Distribution> ReadDistribution(const v1::TensorSpec& tensor) {
  for (const WireForm& form : Forms()) {
    if (form.field->number() != tensor.distribution_case()) continue;
    return Read(form, v1::TensorSpec::GetReflection()->GetMessage(tensor, form.field));
  }
  return InvalidField("distribution", "is required");
}

}  // namespace tensorand
