// States arrive as an export's entries, or as a framework's own bytes.
#include "absl/log/check.h"
#include "server/generators/backup.h"
#include "tests/fuzz/small_server.h"

namespace tensorand::server {
namespace {

bool Import(SmallServer& server, const Caller& caller, const v1::ImportNamespaceRequest& page) {
  NamespaceImport import(server.generators, caller, page.mode() == v1::IMPORT_MODE_SKIP_AHEAD);
  return import.Add(page).ok() && import.Finish().ok();
}

bool SetFrameworkState(SmallServer& server, const Caller& caller, const v1::FrameworkState& bytes) {
  const auto state = BuiltinRegistry().DecodeFrameworkState(bytes.stream(), bytes.data());
  const auto set = [&](MeteredTransaction& /*records*/, NamespaceTransaction& space) {
    return space.SeedAll(*state);
  };
  return state.ok() && server.generators.Within(caller, set).ok();
}

// Whatever was accepted can be drawn from, and exported in a form that is accepted again.
void Use(SmallServer& server, const Caller& caller) {
  v1::DrawRequest request;
  request.mutable_tensor()->add_shape(700);
  request.mutable_tensor()->mutable_normal();
  CallContext call = server.NewCall();
  v1::Tensor tensor;
  if (server.draws.Draw(call, request, tensor).ok()) server.CheckRepeatable(tensor, {});

  v1::ImportNamespaceRequest exported;
  CHECK_OK(ExportNamespace(server.generators, caller, [&](const v1::ExportNamespaceResponse& page) {
    exported.mutable_entries()->MergeFrom(page.entries());
    return absl::OkStatus();
  }));
  CHECK(Import(server, caller, exported));
}

void Fuzz(const uint8_t* data, int size) {
  v1::ImportNamespaceRequest page;
  v1::FrameworkState bytes;
  if (!page.ParseFromArray(data, size)) page.Clear();
  if (!bytes.ParseFromArray(data, size)) bytes.Clear();
  SmallServer server;
  const Caller caller{.space = "default"};
  if (Import(server, caller, page) || SetFrameworkState(server, caller, bytes)) Use(server, caller);
}

}  // namespace
}  // namespace tensorand::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorand::server::Fuzz(data, static_cast<int>(size));
  return 0;
}
