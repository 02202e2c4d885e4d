// The details of an error are a google.rpc.Status that holds a google.rpc.ErrorInfo. They are
// written by field number, because generated classes would clash with a program's own copy.
#include "proto/wire.h"

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "google/protobuf/unknown_field_set.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

using Fields = google::protobuf::UnknownFieldSet;

constexpr int kStatusCode = 1, kStatusMessage = 2, kStatusDetails = 3;
constexpr int kAnyTypeUrl = 1, kAnyValue = 2;
constexpr int kInfoReason = 1, kInfoDomain = 2, kInfoMetadata = 3;
constexpr int kEntryKey = 1, kEntryValue = 2;

constexpr std::string_view kErrorInfoUrl = "type.googleapis.com/google.rpc.ErrorInfo";
constexpr std::string_view kDomain = "tensorand";
constexpr std::string_view kFieldKey = "field";

// The message travels twice, perhaps beside a recipe, and clients drop trailers above 8 KiB.
std::string Shortened(std::string_view message) {
  constexpr size_t kLongest = 1500;
  if (message.size() <= kLongest) return std::string(message);
  size_t end = kLongest;
  while (end > 0 && (message[end] & 0xC0) == 0x80) --end;  // inside a UTF-8 character
  return absl::StrCat(message.substr(0, end), "...");
}

std::string Serialized(const Fields& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

std::string Strings(std::initializer_list<std::pair<int, std::string_view>> numbered) {
  Fields fields;
  for (const auto& [number, value] : numbered) fields.AddLengthDelimited(number, value);
  return Serialized(fields);
}

std::vector<std::string> StringsAt(int number, std::string_view message) {
  Fields fields;
  std::vector<std::string> found;
  if (!fields.ParseFromString(message)) return found;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      found.emplace_back(field.length_delimited());
    }
  }
  return found;
}

std::string StringAt(int number, std::string_view message) {
  const std::vector<std::string> all = StringsAt(number, message);
  return all.empty() ? "" : all.back();
}

std::string EncodeErrorInfo(const ErrorDetail& detail) {
  std::string info = Strings({{kInfoReason, detail.reason}, {kInfoDomain, kDomain}});
  if (detail.field.empty()) return info;
  const std::string entry = Strings({{kEntryKey, kFieldKey}, {kEntryValue, detail.field}});
  return info + Strings({{kInfoMetadata, entry}});
}

// A proxy may add details of other types and domains.
ErrorDetail DecodeDetail(std::string_view status) {
  for (const std::string& any : StringsAt(kStatusDetails, status)) {
    const std::string info = StringAt(kAnyValue, any);
    if (StringAt(kAnyTypeUrl, any) != kErrorInfoUrl || StringAt(kInfoDomain, info) != kDomain) {
      continue;
    }
    ErrorDetail detail{.reason = StringAt(kInfoReason, info)};
    for (const std::string& entry : StringsAt(kInfoMetadata, info)) {
      if (StringAt(kEntryKey, entry) == kFieldKey) detail.field = StringAt(kEntryValue, entry);
    }
    return detail;
  }
  return {};
}

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const std::string message = Shortened(status.message());
  Fields details;
  details.AddVarint(kStatusCode, status.raw_code());
  details.AddLengthDelimited(kStatusMessage, message);
  details.AddLengthDelimited(
      kStatusDetails,
      Strings({{kAnyTypeUrl, kErrorInfoUrl}, {kAnyValue, EncodeErrorInfo(DetailOf(status))}}));
  return {static_cast<grpc::StatusCode>(status.code()), message, Serialized(details)};
}

absl::Status FromGrpc(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return WithDetail(DecodeDetail(status.error_details()),
                    {static_cast<absl::StatusCode>(status.error_code()), status.error_message()});
}

}  // namespace tensorand
