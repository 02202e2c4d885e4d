#include "kernels/dispatch/fork.h"

#include "kernels/base/errors.h"

namespace tensorand {

absl::StatusOr<State> Fork(const Registry& registry, const State& parent, std::string_view label) {
  if (label.empty() || label.size() > kLongestLabel) {
    return InvalidField("label", "must have 1 to ", kLongestLabel, " bytes, not ", label.size());
  }
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, registry.FindStream(parent.stream));
  return stream->Fork(parent, label);
}

}  // namespace tensorand
