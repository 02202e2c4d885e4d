#include "server/rpc/service.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "proto/translate.h"
#include "proto/wire.h"
#include "server/rpc/catalog_calls.h"
#include "server/rpc/draw_calls.h"
#include "server/rpc/held_calls.h"
#include "server/rpc/namespace_calls.h"
#include "server/rpc/state_calls.h"
#include "tensorand/v1/service.grpc.pb.h"

namespace tensorand::server {
namespace {

absl::Status Cancelled() { return absl::CancelledError("the client has gone, or its time is up"); }

// Asking gRPC whether a call was cancelled polls the network, so one thread asks, and not often.
class Cancellation {
 public:
  explicit Cancellation(const grpc::ServerContext& context) : context_(context) {}

  absl::Status Check() {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && Clock::now() >= next_look_) {
      cancelled_ = context_.IsCancelled();
      next_look_ = Clock::now() + kPause;
    }
    return cancelled_ ? Cancelled() : absl::OkStatus();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPause{10};

  const grpc::ServerContext& context_;
  std::mutex mutex_;
  Clock::time_point next_look_ = Clock::now() + kPause;  // guarded by mutex_
  std::atomic<bool> cancelled_ = false;
};

std::string_view Authorization(const grpc::ServerContext& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

void ReportReservation(const CallContext& call, grpc::ServerContext& context) {
  if (!call.reserved()) return;
  v1::Recipe recipe;
  ToProto(*call.reserved(), recipe);
  context.AddTrailingMetadata(kRecipeTrailer, recipe.SerializeAsString());
  context.AddTrailingMetadata(kRequestIdTrailer, call.caller().request_id);
}

// Takes the names from the request itself, so that a call refused before it enters has them too.
template <typename Request>
CallReport Named(std::string_view method, const Request& request) {
  if constexpr (requires { request.draw(); }) return Named(method, request.draw());
  CallReport report{.method = method};
  if constexpr (requires { request.namespace_(); }) report.space = request.namespace_();
  if constexpr (requires { request.request_id(); }) report.request_id = request.request_id();
  return report;
}

void CountSent(Metrics& metrics, const v1::Tensor& tensor) {
  metrics.CountSent(tensor.info().device(), static_cast<int64_t>(tensor.data().size()));
  if (!tensor.info().fallback_reason().empty()) metrics.CountFallback();
}

void CountSent(Metrics& metrics, const v1::DrawBatchResponse& batch) {
  for (const v1::Tensor& tensor : batch.tensors()) CountSent(metrics, tensor);
}

void CountSent(Metrics& /*metrics*/, const google::protobuf::Message& /*no_tensor*/) {}

class ChunkWriter {
 public:
  ChunkWriter(grpc::ServerWriter<v1::TensorChunk>& writer, Metrics& metrics)
      : writer_(writer), metrics_(metrics) {}

  absl::Status operator()(const v1::TensorChunk& chunk, bool last) {
    grpc::WriteOptions options;
    if (last) options.set_last_message();  // It then leaves together with the status.
    if (!writer_.Write(chunk, options)) return Cancelled();
    if (chunk.has_info()) device_ = chunk.info().device();
    if (!chunk.info().fallback_reason().empty()) metrics_.CountFallback();
    metrics_.CountSent(device_, static_cast<int64_t>(chunk.data().size()));
    return absl::OkStatus();
  }

 private:
  grpc::ServerWriter<v1::TensorChunk>& writer_;
  Metrics& metrics_;
  std::string device_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define TENSORAND_UNARY(calls, Method, Request, Reply)                                            \
  grpc::Status Method(grpc::ServerContext* context, const v1::Request* request, v1::Reply* reply) \
      override {                                                                                  \
    grpc::Status status = Serve(*context, Named(#Method, *request), [&](CallContext& call) {      \
      return calls.Method(call, *request, *reply);                                                \
    });                                                                                           \
    if (status.ok()) CountSent(metrics_, *reply);                                                 \
    return status;                                                                                \
  }

#define TENSORAND_CHUNKED(calls, Method, Request)                               \
  grpc::Status Method(grpc::ServerContext* context, const v1::Request* request, \
                      grpc::ServerWriter<v1::TensorChunk>* writer) override {   \
    ChunkWriter chunks(*writer, metrics_);                                      \
    return Serve(*context, Named(#Method, *request), [&](CallContext& call) {   \
      return calls.Method(call, *request, std::ref(chunks));                    \
    });                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

class Service final : public v1::Tensorand::Service {
 public:
  Service(Generators& generators, DrawResources& resources, HeldTensorTable& held_tensors,
          const AccessPolicy& access, absl::Duration longest_id_ttl, Metrics& metrics, Log& log)
      : resources_(resources),
        access_(access),
        longest_id_ttl_(longest_id_ttl),
        metrics_(metrics),
        log_(log),
        draws_(generators, resources),
        held_(draws_, resources, held_tensors),
        states_(generators, resources.devices),
        namespaces_(generators, held_tensors),
        catalog_(generators, resources) {}

  TENSORAND_UNARY(draws_, Draw, DrawRequest, Tensor)
  TENSORAND_CHUNKED(draws_, StreamDraw, DrawRequest)
  TENSORAND_UNARY(draws_, DrawBatch, DrawBatchRequest, DrawBatchResponse)
  TENSORAND_UNARY(draws_, Reserve, ReserveRequest, Recipe)
  TENSORAND_UNARY(draws_, Expand, ExpandRequest, Tensor)
  TENSORAND_CHUNKED(draws_, StreamExpand, ExpandRequest)

  TENSORAND_UNARY(held_, Hold, HoldRequest, HeldTensor)
  TENSORAND_CHUNKED(held_, ReadHeld, ReadHeldRequest)
  TENSORAND_UNARY(held_, ExportHeld, ExportHeldRequest, ExportHeldResponse)
  TENSORAND_UNARY(held_, RenewHeld, RenewHeldRequest, HeldTensor)
  TENSORAND_UNARY(held_, ReleaseHeld, ReleaseHeldRequest, ReleaseHeldResponse)

  TENSORAND_UNARY(states_, Seed, SeedRequest, SeedResponse)
  TENSORAND_UNARY(states_, GetState, GetStateRequest, GetStateResponse)
  TENSORAND_UNARY(states_, SetState, SetStateRequest, SetStateResponse)
  TENSORAND_UNARY(states_, RegisterState, RegisterStateRequest, StateIndices)
  TENSORAND_UNARY(states_, GetStateIndex, GetStateIndexRequest, StateIndices)
  TENSORAND_UNARY(states_, SetStateIndex, SetStateIndexRequest, SetStateIndexResponse)
  TENSORAND_UNARY(states_, ListStates, ListStatesRequest, ListStatesResponse)
  TENSORAND_UNARY(states_, DropState, DropStateRequest, DropStateResponse)
  TENSORAND_UNARY(states_, ForkState, ForkStateRequest, StateIndices)
  TENSORAND_UNARY(states_, DecodeFrameworkState, FrameworkState, State)
  TENSORAND_UNARY(states_, EncodeFrameworkState, State, FrameworkState)

  TENSORAND_UNARY(namespaces_, ListNamespaces, ListNamespacesRequest, ListNamespacesResponse)
  TENSORAND_UNARY(namespaces_, SetNamespaceLifetime, SetNamespaceLifetimeRequest, Namespace)
  TENSORAND_UNARY(namespaces_, DeleteNamespace, DeleteNamespaceRequest, DeleteNamespaceResponse)

  TENSORAND_UNARY(catalog_, ListDevices, ListDevicesRequest, ListDevicesResponse)
  TENSORAND_UNARY(catalog_, ListKernels, ListKernelsRequest, ListKernelsResponse)
  TENSORAND_UNARY(catalog_, Explain, DrawRequest, Explanation)

  grpc::Status ExportNamespace(grpc::ServerContext* context,
                               const v1::ExportNamespaceRequest* request,
                               grpc::ServerWriter<v1::ExportNamespaceResponse>* writer) override {
    return ServePages(*context, Named("ExportNamespace", *request), [&](CallContext& call) {
      return namespaces_.ExportNamespace(call, *request, [&](const auto& page) {
        return writer->Write(page) ? absl::OkStatus() : Cancelled();
      });
    });
  }

  grpc::Status ImportNamespace(grpc::ServerContext* context,
                               grpc::ServerReader<v1::ImportNamespaceRequest>* reader,
                               v1::ImportNamespaceResponse* reply) override {
    return ServePages(*context, {.method = "ImportNamespace"}, [&](CallContext& call) {
      return namespaces_.ImportNamespace(
          call, [&](v1::ImportNamespaceRequest* page) { return reader->Read(page); }, *reply);
    });
  }

 private:
  using Handler = absl::FunctionRef<absl::Status(CallContext&)>;

  grpc::Status Serve(grpc::ServerContext& context, CallReport report, Handler handle) {
    const auto start = std::chrono::steady_clock::now();
    metrics_.BeginCall();
    Cancellation cancellation(context);
    std::optional<CallContext> call;
    if (const auto grant = access_.Authenticate(Authorization(context)); grant.ok()) {
      call.emplace(**grant, longest_id_ttl_, StopToken([&] { return cancellation.Check(); }));
      report.status = handle(*call);
      if (!report.status.ok()) ReportReservation(*call, context);
      report.token_name = call->grant().name;
      if (report.space.empty()) report.space = call->caller().space;
      if (report.request_id.empty()) report.request_id = call->caller().request_id;
    } else {
      report.status = grant.status();
    }
    report.time = absl::FromChrono(std::chrono::steady_clock::now() - start);
    metrics_.EndCall(report);
    log_.Write(report, [&] { return context.peer(); });
    return ToGrpc(report.status);
  }

  // A stream of pages holds a thread, and a page in several forms.
  grpc::Status ServePages(grpc::ServerContext& context, CallReport report, Handler handle) {
    return Serve(context, std::move(report), [&](CallContext& call) -> absl::Status {
      TENSORAND_ASSIGN_OR_RETURN(const Budget::Charge thread, resources_.streams.Take(1));
      TENSORAND_ASSIGN_OR_RETURN(const Budget::Charge page,
                                 resources_.memory.Take(2 * kLargestReply));
      return handle(call);
    });
  }

  DrawResources& resources_;
  const AccessPolicy& access_;
  absl::Duration longest_id_ttl_;
  Metrics& metrics_;
  Log& log_;
  DrawCalls draws_;
  HeldCalls held_;
  StateCalls states_;
  NamespaceCalls namespaces_;
  CatalogCalls catalog_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(Generators& generators, DrawResources& resources,
                                           HeldTensorTable& held_tensors,
                                           const AccessPolicy& access,
                                           absl::Duration longest_id_ttl, Metrics& metrics,
                                           Log& log) {
  return std::make_unique<Service>(generators, resources, held_tensors, access, longest_id_ttl,
                                   metrics, log);
}

std::vector<std::string> MethodNames() {
  const google::protobuf::ServiceDescriptor& service =
      *v1::DrawRequest::descriptor()->file()->service(0);
  std::vector<std::string> names(service.method_count());
  for (int i = 0; i < service.method_count(); ++i) names[i] = service.method(i)->name();
  return names;
}

}  // namespace tensorand::server
