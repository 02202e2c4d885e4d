#include "kernels/dispatch/stream.h"

#include "kernels/base/errors.h"

namespace tensorand {
namespace {

absl::Status NoFrameworkState(const StreamTraits& traits) {
  return InvalidField("stream", traits.name, " has no framework state bytes");
}

}  // namespace

absl::Status Stream::Resolve(const PlanOptions& /*options*/, Recipe& /*recipe*/) const {
  return absl::OkStatus();
}

absl::StatusOr<std::string> Stream::EncodeFrameworkState(const State& /*state*/) const {
  return NoFrameworkState(traits_);
}

absl::StatusOr<State> Stream::DecodeFrameworkState(const StreamId& /*stream*/,
                                                   std::string_view /*bytes*/) const {
  return NoFrameworkState(traits_);
}

}  // namespace tensorand
