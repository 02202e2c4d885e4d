#include "kernels/dispatch/backend.h"

#include <utility>

#include "absl/base/no_destructor.h"

namespace tensorand {
namespace {

std::vector<std::unique_ptr<const Backend>>& Registered() {
  static absl::NoDestructor<std::vector<std::unique_ptr<const Backend>>> backends;
  return *backends;
}

}  // namespace

BackendRegistration::BackendRegistration(std::unique_ptr<const Backend> backend) {
  Registered().push_back(std::move(backend));
}

std::span<const std::unique_ptr<const Backend>> Backends() { return Registered(); }

}  // namespace tensorand
