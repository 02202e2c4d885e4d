#include "server/observe/health.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <chrono>

#include "kernels/base/errors.h"
#include "server/keepalive.h"
#include "server/observe/grpc_health.grpc.pb.h"

namespace tensorand::server {

absl::StatusOr<std::unique_ptr<HealthPort>> HealthPort::Open(const std::string& address) {
  std::unique_ptr<HealthPort> health(new HealthPort());
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  builder.RegisterCallbackGenericService(&health->unimplemented_);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  KeepAlive(builder);
  // Anyone who reaches the port may call, so it gets little to spend.
  builder.SetMaxReceiveMessageSize(1024);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(8).Resize(size_t{16} << 20));
  health->grpc_ = builder.BuildAndStart();
  if (health->grpc_ == nullptr || port == 0) {
    return FieldError(absl::StatusCode::kUnavailable, "health-listen", "cannot listen on ",
                      Quoted(address), "; it is in use or is not HOST:PORT or unix:PATH");
  }
  health->address_ = WithChosenPort(address, port);
  return health;
}

HealthPort::~HealthPort() {
  if (grpc_ != nullptr) grpc_->Shutdown(std::chrono::system_clock::now());
}

void HealthPort::SetServing(bool serving) {
  grpc_->GetHealthCheckService()->SetServingStatus(serving);
}

void HealthPort::ReportNotServing() { grpc_->GetHealthCheckService()->Shutdown(); }

absl::Status CheckHealth(const std::string& address) {
  namespace v1 = grpc::health::v1;
  if (address.empty()) return InvalidField("check-health", "needs the server's --health-listen");
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  v1::Health::Stub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), direct));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(3));
  v1::HealthCheckResponse reply;
  if (const grpc::Status status = stub.Check(&context, {}, &reply); !status.ok()) {
    return FieldError(absl::StatusCode::kUnavailable, "check-health", status.error_message());
  }
  if (reply.status() == v1::HealthCheckResponse::SERVING) return absl::OkStatus();
  return absl::UnavailableError("check-health: the server is not serving");
}

std::string WithChosenPort(std::string address, int port) {
  if (address.ends_with(":0") && !address.starts_with("unix")) {
    address.replace(address.size() - 1, 1, absl::StrCat(port));
  }
  return address;
}

}  // namespace tensorand::server
