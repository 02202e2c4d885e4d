#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>
#include <string>
#include <vector>

#include "server/generators/generators.h"
#include "server/held/held_tensor_table.h"
#include "server/rpc/exchange.h"

namespace tensorand::server {

// tensorand.v1.Tensorand over gRPC's synchronous server. The arguments must outlive it.
std::unique_ptr<grpc::Service> MakeService(Generators& generators, HeldTensorTable& held_tensors,
                                           const CallSupport& support);

std::vector<std::string> MethodNames();

}  // namespace tensorand::server
