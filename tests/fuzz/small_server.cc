#include "tests/fuzz/small_server.h"

#include "absl/log/check.h"

namespace tensorand::server {

void SmallServer::CheckRepeatable(const v1::Tensor& tensor, const v1::ExpandRequest& how) {
  v1::ExpandRequest request = how;
  *request.mutable_recipe() = tensor.info().recipe();
  CallContext call = NewCall();
  v1::Tensor again;
  CHECK_OK(draws.Expand(call, request, again));
  CHECK(again.data() == tensor.data());
}

}  // namespace tensorand::server
