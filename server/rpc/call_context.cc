#include "server/rpc/call_context.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace tensorand::server {

absl::Status CallContext::EnterNamespace(std::string_view name) {
  constexpr size_t kLongestName = 255;
  if (name.empty()) name = "default";
  if (name.size() > kLongestName) {
    return InvalidField("namespace", name.size(), " bytes are above the limit of ", kLongestName);
  }
  if (std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return InvalidField("namespace", Quoted(name), " has a control character");
  }
  if (!grant_.Allows(name)) {
    return WithReason("NAMESPACE_NOT_ALLOWED",
                      FieldError(absl::StatusCode::kPermissionDenied, "namespace", "the token ",
                                 Quoted(grant_.name), " may not use ", Quoted(name)));
  }
  caller_.space = name;
  return absl::OkStatus();
}

absl::Status CallContext::TakeRequestId(std::string_view id) {
  constexpr size_t kLongestId = 128;
  if (id.size() > kLongestId) {
    return InvalidField("request_id", id.size(), " bytes are above the limit of ", kLongestId);
  }
  caller_.request_id = id;
  return absl::OkStatus();
}

absl::Status CallContext::TakeTtl(const google::protobuf::Duration& ttl) {
  TENSORAND_ASSIGN_OR_RETURN(caller_.request_id_ttl,
                             ReadDuration("request_id_ttl", ttl, caller_.request_id_ttl));
  return absl::OkStatus();
}

absl::StatusOr<absl::Duration> ReadDuration(std::string_view field,
                                            const google::protobuf::Duration& duration,
                                            absl::Duration longest) {
  const absl::Duration read =
      absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
  if (read <= absl::ZeroDuration()) return InvalidField(field, "must be positive");
  if (read > longest) {
    return InvalidField(field, absl::FormatDuration(read), " is above the limit of ",
                        absl::FormatDuration(longest));
  }
  return read;
}

}  // namespace tensorand::server
