#include "tests/fuzz/small_server.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorand::v1::ExpandRequest request;
  if (!request.ParseFromArray(data, static_cast<int>(size))) return -1;
  tensorand::server::SmallServer server;
  tensorand::server::CallContext call = server.NewCall();
  tensorand::v1::Tensor tensor;
  if (server.draws.Expand(call, request, tensor).ok()) server.CheckRepeatable(tensor, request);
  return 0;
}
