#include <gtest/gtest.h>

#include <string>

#include "kernels/base/errors.h"
#include "proto/wire.h"

namespace tensorand {
namespace {

TEST(ErrorDetails, TheReasonAndTheFieldCrossTheWire) {
  const absl::Status sent = Prefixed("draws[2].", WithReason("TOO_WIDE", InvalidField("shape", 7)));
  const absl::Status received = FromGrpc(ToGrpc(sent));
  EXPECT_EQ(received, sent);
  EXPECT_EQ(DetailOf(received).reason, "TOO_WIDE");
  EXPECT_EQ(DetailOf(received).field, "draws[2].shape");
}

TEST(ErrorDetails, DetailsThatAreMissingOrCutLeaveTheCodeAndTheMessage) {
  const std::string whole = ToGrpc(InvalidField("shape", "is wide")).error_details();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_EQ(FromGrpc({grpc::StatusCode::INVALID_ARGUMENT, "text", whole.substr(0, size)}),
              absl::InvalidArgumentError("text"));
  }
}

TEST(ErrorDetails, ALongMessageIsCutBetweenCharacters) {
  std::string message = "x";
  while (message.size() < 10'000) message += "é";
  const std::string cut = ToGrpc(absl::InternalError(message)).error_message();
  EXPECT_LT(cut.size(), 2000);
  EXPECT_TRUE(cut.ends_with("é..."));
}

}  // namespace
}  // namespace tensorand
