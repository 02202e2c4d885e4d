#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/admission/draw_resources.h"
#include "server/auth/access_policy.h"
#include "server/generators/generators.h"
#include "server/held/held_tensor_table.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"

namespace tensorand::server {

// tensorand.v1.Tensorand over gRPC's synchronous server. The arguments must outlive it.
std::unique_ptr<grpc::Service> MakeService(Generators& generators, DrawResources& resources,
                                           HeldTensorTable& held_tensors,
                                           const AccessPolicy& access,
                                           absl::Duration longest_id_ttl, Metrics& metrics,
                                           Log& log);

std::vector<std::string> MethodNames();

}  // namespace tensorand::server
