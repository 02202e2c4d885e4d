#include "server/rpc/reflection_limit.h"

#include <string_view>
#include <utility>

#include "server/admission/budget.h"
#include "server/rpc/connection.h"

namespace tensorand::server {
namespace {

namespace rpc = grpc::experimental;

// Lives as long as its call.
class Place final : public rpc::Interceptor {
 public:
  Place(Budget& streams, grpc::ServerContextBase& context) : streams_(streams), context_(context) {}

  void Intercept(rpc::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            rpc::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      const uint64_t connection = ConnectionOf(context_);
      absl::StatusOr<Budget::Charge> charge = streams_.Take(1, {connection, connection});
      if (charge.ok()) {
        charge_ = *std::move(charge);
      } else {
        context_.TryCancel();
      }
    }
    batch->Proceed();
  }

 private:
  Budget& streams_;
  grpc::ServerContextBase& context_;
  Budget::Charge charge_;
};

class Limit final : public rpc::ServerInterceptorFactoryInterface {
 public:
  rpc::Interceptor* CreateServerInterceptor(rpc::ServerRpcInfo* call) override {
    const char* method = call->method();
    if (method == nullptr || !std::string_view(method).starts_with("/grpc.reflection."))
      return nullptr;
    return new Place(streams_, *call->server_context());
  }

 private:
  Budget streams_{{.total = kMostReflectionStreams, .kept = kMostReflectionStreams * 3 / 4}};
};

}  // namespace

std::unique_ptr<rpc::ServerInterceptorFactoryInterface> LimitReflection() {
  return std::make_unique<Limit>();
}

}  // namespace tensorand::server
