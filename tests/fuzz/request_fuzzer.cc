#include "absl/log/check.h"
#include "tests/fuzz/small_server.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorand::v1::DrawRequest request;
  if (!request.ParseFromArray(data, static_cast<int>(size))) return -1;
  tensorand::server::SmallServer server;
  tensorand::server::CallContext call = server.NewCall();
  tensorand::v1::Tensor tensor;
  if (!server.draws.Draw(call, request, tensor).ok()) {
    CHECK(call.reserved().recipes.empty()) << "a draw was refused after it was reserved";
    return 0;
  }
  CHECK_OK(tensorand::ApplyExamples(request));
  tensorand::v1::ExpandRequest how;
  *how.mutable_delivery() = request.delivery();
  server.CheckRepeatable(tensor, how);
  return 0;
}
