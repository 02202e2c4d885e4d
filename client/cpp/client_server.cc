// The calls about namespaces, and about the server itself.
#include <istream>
#include <ostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/cpp/call.h"
#include "client/cpp/client.h"
#include "client/cpp/messages.h"
#include "proto/json.h"

namespace tensorand::client {
namespace {

NamespaceInfo Decode(const v1::Namespace& space) {
  if (!space.has_expire_time()) return {space.name()};
  return {space.name(), client::Decode(space.expire_time())};
}

// Reads an export a page at a time.
class EntryReader {
 public:
  explicit EntryReader(std::istream& in) : in_(in) {}

  bool done() const { return in_.eof(); }

  absl::Status Read(v1::ImportNamespaceRequest& page) {
    constexpr int kPageEntries = 500;
    page.clear_entries();
    while (page.entries_size() < kPageEntries && !done()) {
      const std::string field = absl::StrCat("line ", ++line_);
      in_.getline(text_.data(), std::ssize(text_));
      if (in_.fail() && !in_.eof()) return InvalidField(field, "cannot be read, or is too long");
      const std::string_view line = absl::StripAsciiWhitespace(
          std::string_view(text_.data(), in_.gcount() - (done() ? 0 : 1)));
      if (!line.empty()) TENSORAND_RETURN_IF_ERROR(ParseJson(field, line, *page.add_entries()));
    }
    return absl::OkStatus();
  }

 private:
  std::istream& in_;
  std::string text_ = std::string(size_t{1} << 16, '\0');
  int64_t line_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<NamespaceInfo>> Client::ListNamespaces(const CallOptions& call) const {
  std::vector<NamespaceInfo> spaces;
  TENSORAND_RETURN_IF_ERROR(
      Call(*connection_, call)
          .Pages(&Stub::ListNamespaces, v1::ListNamespacesRequest(), [&](const auto& page) {
            for (const v1::Namespace& space : page.namespaces()) spaces.push_back(Decode(space));
          }));
  return spaces;
}

absl::StatusOr<NamespaceInfo> Client::SetNamespaceLifetime(absl::Duration lifetime,
                                                           const CallOptions& call) const {
  v1::SetNamespaceLifetimeRequest request;
  if (lifetime != absl::InfiniteDuration()) *request.mutable_lifetime() = Encode(lifetime);
  Call sent(*connection_, call);
  sent.Address(name_space_, request);
  TENSORAND_ASSIGN_OR_RETURN(const auto space, sent.Unary(&Stub::SetNamespaceLifetime, request));
  return Decode(space);
}

absl::Status Client::DeleteNamespace(const CallOptions& call) const {
  v1::DeleteNamespaceRequest request;
  Call sent(*connection_, call);
  sent.Address(name_space_, request);
  return sent.Change([&] { return sent.Unary(&Stub::DeleteNamespace, request).status(); });
}

absl::Status Client::ExportNamespace(std::ostream& out, const CallOptions& call) const {
  v1::ExportNamespaceRequest request;
  Call sent(*connection_, call);
  sent.Address(name_space_, request);
  TENSORAND_RETURN_IF_ERROR(sent.Retry([&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.ExportNamespace(&context, request);
    for (v1::ExportNamespaceResponse page; reader->Read(&page);) {
      sent.GiveUp();  // What is written cannot be taken back.
      for (const auto& entry : page.entries()) out << ToJson(entry, JsonStyle::kOneLine);
    }
    return FromGrpc(reader->Finish());
  }));
  if (out.flush()) return absl::OkStatus();
  return FieldError(absl::StatusCode::kUnknown, "out", "the export could not be written");
}

absl::StatusOr<int64_t> Client::ImportNamespace(std::istream& in, ImportMode mode,
                                                const CallOptions& call) const {
  v1::ImportNamespaceRequest page;
  page.set_mode(mode == ImportMode::kReplay ? v1::IMPORT_MODE_REPLAY : v1::IMPORT_MODE_SKIP_AHEAD);
  Call sent(*connection_, call);
  sent.Address(name_space_, page);
  const std::istream::pos_type start = in.tellg();
  const bool can_seek = start != std::istream::pos_type(-1);
  if (!can_seek) sent.GiveUp();

  v1::ImportNamespaceResponse reply;
  const auto attempt = [&](Stub& stub, grpc::ClientContext& context) {
    in.clear();
    if (can_seek) in.seekg(start);
    const auto writer = stub.ImportNamespace(&context, &reply);
    EntryReader entries(in);
    absl::Status read = entries.Read(page);
    while (read.ok() && writer->Write(page) && !entries.done()) read = entries.Read(page);
    if (read.ok()) {
      writer->WritesDone();
    } else {
      context.TryCancel();
    }
    const absl::Status finished = FromGrpc(writer->Finish());
    return read.ok() ? finished : read;
  };
  TENSORAND_RETURN_IF_ERROR(sent.Change([&] { return sent.Retry(attempt); }));
  return reply.states();
}

absl::StatusOr<std::vector<DeviceInfo>> Client::ListDevices(const CallOptions& call) const {
  std::vector<DeviceInfo> devices;
  const auto take = [&](const v1::ListDevicesResponse& page) {
    for (const v1::Device& device : page.devices()) {
      devices.push_back({device.name(), device.backend(), device.description(),
                         device.memory_bytes(), device.geometry()});
    }
  };
  TENSORAND_RETURN_IF_ERROR(
      Call(*connection_, call).Pages(&Stub::ListDevices, v1::ListDevicesRequest(), take));
  return devices;
}

absl::StatusOr<std::map<std::string, std::string>> Client::ListUnusableDevices(
    const CallOptions& call) const {
  TENSORAND_ASSIGN_OR_RETURN(
      const v1::ListDevicesResponse reply,
      Call(*connection_, call).Unary(&Stub::ListDevices, v1::ListDevicesRequest()));
  std::map<std::string, std::string> reasons;
  for (const v1::UnusableDevice& device : reply.unusable())
    reasons[device.name()] = device.reason();
  return reasons;
}

absl::StatusOr<std::vector<KernelInfo>> Client::ListKernels(const CallOptions& call) const {
  std::vector<KernelInfo> kernels;
  const auto take = [&](const v1::ListKernelsResponse& page) {
    for (const v1::Kernel& kernel : page.kernels()) kernels.push_back(client::Decode(kernel));
  };
  TENSORAND_RETURN_IF_ERROR(
      Call(*connection_, call).Pages(&Stub::ListKernels, v1::ListKernelsRequest(), take));
  return kernels;
}

}  // namespace tensorand::client
