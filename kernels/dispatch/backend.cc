#include "kernels/dispatch/backend.h"

#include <utility>

namespace tensorand {
namespace {

std::vector<std::unique_ptr<const Backend>>& Registered() {
  static auto* const backends = new std::vector<std::unique_ptr<const Backend>>;
  return *backends;
}

}  // namespace

BackendRegistration::BackendRegistration(std::unique_ptr<const Backend> backend) {
  Registered().push_back(std::move(backend));
}

std::span<const std::unique_ptr<const Backend>> Backends() { return Registered(); }

}  // namespace tensorand
