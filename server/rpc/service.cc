#include "server/rpc/service.h"

#include <grpcpp/support/method_handler.h>

#include <deque>
#include <functional>
#include <utility>

#include "absl/log/absl_check.h"
#include "server/rpc/catalog_calls.h"
#include "server/rpc/draw_calls.h"
#include "server/rpc/held_calls.h"
#include "server/rpc/namespace_calls.h"
#include "server/rpc/state_calls.h"

namespace tensorand::server {
namespace {

const google::protobuf::ServiceDescriptor& Definition() {
  return *v1::DrawRequest::descriptor()->file()->service(0);
}

void CountSent(Metrics& metrics, const v1::Tensor& tensor) {
  metrics.CountSent(tensor.info().device(), static_cast<int64_t>(tensor.data().size()));
  if (!tensor.info().fallback_reason().empty()) metrics.CountFallback();
}

void CountSent(Metrics& metrics, const v1::DrawBatchResponse& batch) {
  for (const v1::Tensor& tensor : batch.tensors()) CountSent(metrics, tensor);
}

void CountSent(Metrics& /*metrics*/, const google::protobuf::Message& /*no_tensor*/) {}

// The generated service would read and parse a request before we saw its headers. Here every method
// takes a stream of bytes, which is all the same on the wire.
class Service final : public grpc::Service {
 public:
  Service(Generators& generators, HeldTensorTable& held_tensors, const CallSupport& support)
      : support_(support),
        draws_(generators, support.resources),
        held_(draws_, support.resources, held_tensors),
        states_(generators, support.resources.devices),
        namespaces_(generators, held_tensors),
        catalog_(generators, support.resources) {
    Add("Draw", draws_, &DrawCalls::Draw);
    Add("StreamDraw", draws_, &DrawCalls::StreamDraw);
    Add("DrawBatch", draws_, &DrawCalls::DrawBatch);
    Add("Reserve", draws_, &DrawCalls::Reserve);
    Add("ReserveBlock", draws_, &DrawCalls::ReserveBlock);
    Add("Expand", draws_, &DrawCalls::Expand);
    Add("StreamExpand", draws_, &DrawCalls::StreamExpand);

    Add("Hold", held_, &HeldCalls::Hold);
    Add("ReadHeld", held_, &HeldCalls::ReadHeld);
    Add("ExportHeld", held_, &HeldCalls::ExportHeld);
    Add("RenewHeld", held_, &HeldCalls::RenewHeld);
    Add("ReleaseHeld", held_, &HeldCalls::ReleaseHeld);

    Add("Seed", states_, &StateCalls::Seed);
    Add("GetState", states_, &StateCalls::GetState);
    Add("SetState", states_, &StateCalls::SetState);
    Add("RegisterState", states_, &StateCalls::RegisterState);
    Add("GetStateIndex", states_, &StateCalls::GetStateIndex);
    Add("SetStateIndex", states_, &StateCalls::SetStateIndex);
    Add("ListStates", states_, &StateCalls::ListStates);
    Add("DropState", states_, &StateCalls::DropState);
    Add("ForkState", states_, &StateCalls::ForkState);
    Add("DecodeFrameworkState", states_, &StateCalls::DecodeFrameworkState);
    Add("EncodeFrameworkState", states_, &StateCalls::EncodeFrameworkState);

    Add("ListNamespaces", namespaces_, &NamespaceCalls::ListNamespaces);
    Add("SetNamespaceLifetime", namespaces_, &NamespaceCalls::SetNamespaceLifetime);
    Add("DeleteNamespace", namespaces_, &NamespaceCalls::DeleteNamespace);

    Add("ListDevices", catalog_, &CatalogCalls::ListDevices);
    Add("ListKernels", catalog_, &CatalogCalls::ListKernels);
    Add("Explain", catalog_, &CatalogCalls::Explain);

    AddWithReplies("ExportNamespace", std::bind_front(&Service::ExportNamespace, this));
    AddWithOneReply("ImportNamespace", std::bind_front(&Service::ImportNamespace, this));
    ABSL_CHECK_EQ(std::ssize(paths_), Definition().method_count());
  }

 private:
  using Handler = std::function<absl::Status(Exchange&, CallContext&)>;
  using Method = grpc::internal::RpcServiceMethod;
  using Bytes = grpc::ByteBuffer;

  const char* PathOf(std::string_view name) {
    ABSL_CHECK(Definition().FindMethodByName(name) != nullptr) << name;
    return paths_.emplace_back(absl::StrCat("/", Definition().full_name(), "/", name)).c_str();
  }

  // gRPC sends this kind's reply and status in one step.
  void AddWithOneReply(std::string_view name, Handler handle) {
    auto serve = [name, handle = std::move(handle)](Service* self, grpc::ServerContext* context,
                                                    grpc::ServerReader<Bytes>* reader,
                                                    Bytes* reply) {
      const auto keep = [reply](Bytes& bytes, bool /*last*/) {
        reply->Swap(&bytes);
        return true;
      };
      return Exchange(self->support_, *context, {*reader, keep}).Serve(name, handle);
    };
    using Kind = grpc::internal::ClientStreamingHandler<Service, Bytes, Bytes>;
    AddMethod(new Method(PathOf(name), Method::CLIENT_STREAMING, new Kind(std::move(serve), this)));
  }

  void AddWithReplies(std::string_view name, Handler handle) {
    auto serve = [name, handle = std::move(handle)](
                     Service* self, grpc::ServerContext* context,
                     grpc::ServerReaderWriter<Bytes, Bytes>* stream) {
      const auto write = [stream](const Bytes& bytes, bool last) {
        grpc::WriteOptions options;
        if (last) options.set_last_message();
        return stream->Write(bytes, options);
      };
      return Exchange(self->support_, *context, {*stream, write}).Serve(name, handle);
    };
    using Kind = grpc::internal::BidiStreamingHandler<Service, Bytes, Bytes>;
    AddMethod(new Method(PathOf(name), Method::BIDI_STREAMING, new Kind(std::move(serve), this)));
  }

  template <typename Calls, typename Request, typename Reply>
  void Add(std::string_view name, Calls& calls,
           absl::Status (Calls::*method)(CallContext&, const Request&, Reply&)) {
    AddWithOneReply(name,
                    [this, &calls, method](Exchange& exchange, CallContext& call) -> absl::Status {
                      Request request;
                      TENSORAND_RETURN_IF_ERROR(exchange.Receive(request));
                      Reply reply;
                      TENSORAND_RETURN_IF_ERROR((calls.*method)(call, request, reply));
                      CountSent(support_.metrics, reply);
                      return exchange.Send(reply, /*last=*/true);
                    });
  }

  template <typename Calls, typename Request>
  void Add(std::string_view name, Calls& calls,
           absl::Status (Calls::*method)(CallContext&, const Request&, SendChunk)) {
    AddWithReplies(
        name, [this, &calls, method](Exchange& exchange, CallContext& call) -> absl::Status {
          Request request;
          TENSORAND_RETURN_IF_ERROR(exchange.Receive(request));
          std::string device;
          return (calls.*method)(call, request, [&](const v1::TensorChunk& chunk, bool last) {
            TENSORAND_RETURN_IF_ERROR(exchange.Send(chunk, last));
            if (chunk.has_info()) device = chunk.info().device();
            if (!chunk.info().fallback_reason().empty()) support_.metrics.CountFallback();
            support_.metrics.CountSent(device, static_cast<int64_t>(chunk.data().size()));
            return absl::OkStatus();
          });
        });
  }

  // A stream of pages holds a thread, and a page in several forms.
  absl::StatusOr<std::pair<Budget::Charge, Budget::Charge>> TakeRoomForPages(
      const CallContext& call) {
    const Party& party = call.caller().party;
    TENSORAND_ASSIGN_OR_RETURN(Budget::Charge stream, support_.resources.streams.Take(1, party));
    TENSORAND_ASSIGN_OR_RETURN(Budget::Charge page,
                               support_.resources.memory.Take(2 * kLargestReply, party));
    return std::pair(std::move(stream), std::move(page));
  }

  absl::Status ExportNamespace(Exchange& exchange, CallContext& call) {
    v1::ExportNamespaceRequest request;
    TENSORAND_RETURN_IF_ERROR(exchange.Receive(request));
    TENSORAND_ASSIGN_OR_RETURN(const auto room, TakeRoomForPages(call));
    return namespaces_.ExportNamespace(
        call, request, [&](const auto& page) { return exchange.Send(page, /*last=*/false); });
  }

  absl::Status ImportNamespace(Exchange& exchange, CallContext& call) {
    TENSORAND_ASSIGN_OR_RETURN(const auto room, TakeRoomForPages(call));
    const auto receive = [&](v1::ImportNamespaceRequest& page) {
      page = {};
      return exchange.ReceiveNext(page);
    };
    v1::ImportNamespaceResponse reply;
    TENSORAND_RETURN_IF_ERROR(namespaces_.ImportNamespace(call, receive, reply));
    return exchange.Send(reply, /*last=*/true);
  }

  const CallSupport support_;
  std::deque<std::string> paths_;
  DrawCalls draws_;
  HeldCalls held_;
  StateCalls states_;
  NamespaceCalls namespaces_;
  CatalogCalls catalog_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(Generators& generators, HeldTensorTable& held_tensors,
                                           const CallSupport& support) {
  return std::make_unique<Service>(generators, held_tensors, support);
}

std::vector<std::string> MethodNames() {
  std::vector<std::string> names(Definition().method_count());
  for (int i = 0; i < std::ssize(names); ++i) names[i] = Definition().method(i)->name();
  return names;
}

}  // namespace tensorand::server
