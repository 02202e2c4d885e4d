// The C++ SDK.
//
//   namespace tr = tensorand::client;
//   absl::StatusOr<tr::Client> client = tr::Client::Connect();
//   absl::Status seeded = client->Seed(7);
//   absl::StatusOr<tr::Tensor> weights = client->Draw({tr::Normal{.std = 0.02}, {768, 768}});
//   std::span<float> values = *weights->View<float>();
//
// Every call that changes something carries a request id, is retried while no server answers, and
// takes effect once. A broken stream resumes at the byte where it stopped. An error's message
// starts with the argument at fault. The generators are predictable: do not use them for secrets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/held_tensor.h"
#include "client/cpp/local.h"
#include "client/cpp/options.h"
#include "client/cpp/requests.h"
#include "client/cpp/values.h"

namespace tensorand::client {

// Thread-safe. Copies share their connections. gRPC does not survive fork(), so a child's calls are
// refused once its parent has connected.
class Client {
 public:
  // Checks the options and reads their files. The first call makes the connection.
  static absl::StatusOr<Client> Connect(
      const ClientOptions& options = ClientOptions::FromEnvironment());

  // The same connections, for another namespace.
  Client InNamespace(std::string name) const { return {connection_, std::move(name)}; }
  const std::string& name_space() const { return name_space_; }

  // Draws.

  absl::StatusOr<Tensor> Draw(const DrawRequest& request, const CallOptions& call = {}) const;
  // `out` must be exactly as large as what is selected.
  absl::StatusOr<TensorInfo> DrawInto(const DrawRequest& request, std::span<std::byte> out,
                                      const CallOptions& call = {}) const;
  absl::StatusOr<TensorInfo> DrawTo(const DrawRequest& request, const Sink& sink,
                                    const CallOptions& call = {}) const;
  // Up to 10,000 draws and 4 MiB in one call. All are reserved or none.
  absl::StatusOr<std::vector<Tensor>> DrawBatch(std::span<const DrawRequest> requests,
                                                const CallOptions& call = {}) const;
  // The server only reserves, and this process expands: the same bytes without the wire.
  absl::StatusOr<TensorInfo> DrawLocally(const DrawRequest& request, const Buffer& out,
                                         const CallOptions& call = {}) const;
  // The tensor stays in the server's memory, on the device that the request runs on.
  absl::StatusOr<HeldTensor> Hold(const DrawRequest& request,
                                  std::optional<absl::Duration> lease = std::nullopt,
                                  const CallOptions& call = {}) const;
  absl::StatusOr<Explanation> Explain(const DrawRequest& request,
                                      const CallOptions& call = {}) const;

  // The two halves of a draw.

  absl::StatusOr<Recipe> Reserve(const DrawRequest& request, const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> Expand(const Recipe& recipe, const Delivery& delivery = {},
                                const CallOptions& call = {}) const;
  absl::StatusOr<TensorInfo> ExpandInto(const Recipe& recipe, const Delivery& delivery,
                                        std::span<std::byte> out,
                                        const CallOptions& call = {}) const;
  absl::StatusOr<TensorInfo> ExpandTo(const Recipe& recipe, const Delivery& delivery,
                                      const Sink& sink, const CallOptions& call = {}) const;

  // Takes `size` offsets of a counter-based state for this caller alone. BlockGenerator draws from
  // them.
  absl::StatusOr<Block> ReserveBlock(uint64_t size, std::string_view device = "",
                                     std::optional<int64_t> index = std::nullopt,
                                     const CallOptions& call = {}) const;

  // States. Lists have one entry for each device in scope. An absent `index` is the current one.

  absl::Status Seed(uint64_t seed, std::string_view stream = "", const Scope& scope = {},
                    const CallOptions& call = {}) const;
  // With a seed that the stream's library takes as a list: NumPy's entropy, or JAX's key.
  absl::Status SeedWords(std::span<const uint32_t> words, std::string_view stream,
                         const Scope& scope = {}, const CallOptions& call = {}) const;
  absl::StatusOr<std::vector<State>> GetState(const Scope& scope = {},
                                              std::optional<int64_t> index = std::nullopt,
                                              const CallOptions& call = {}) const;
  absl::Status SetState(const std::vector<State>& states, const Scope& scope = {},
                        std::optional<int64_t> index = std::nullopt,
                        const CallOptions& call = {}) const;
  // Appends the states, or copies of the current ones, and switches to them.
  absl::StatusOr<std::vector<int64_t>> RegisterState(const std::vector<State>& states = {},
                                                     const Scope& scope = {},
                                                     const CallOptions& call = {}) const;
  absl::StatusOr<std::vector<int64_t>> GetStateIndex(const Scope& scope = {},
                                                     const CallOptions& call = {}) const;
  // Switches for every client of the namespace. DrawRequest::index disturbs nobody.
  absl::Status SetStateIndex(const std::vector<int64_t>& indices, const Scope& scope = {},
                             const CallOptions& call = {}) const;
  absl::StatusOr<std::vector<RegisteredState>> ListStates(const Scope& scope = {},
                                                          const CallOptions& call = {}) const;
  absl::Status DropState(const std::vector<int64_t>& indices, const Scope& scope = {},
                         const CallOptions& call = {}) const;
  // Registers, without switching, the child of the state `index`; the same label finds it again.
  absl::StatusOr<std::vector<int64_t>> ForkState(std::string_view label, const Scope& scope = {},
                                                 std::optional<int64_t> index = std::nullopt,
                                                 const CallOptions& call = {}) const;
  // The same, but a child that exists or was dropped starts again, and gives its draws again.
  absl::StatusOr<std::vector<int64_t>> RestartFork(std::string_view label, const Scope& scope = {},
                                                   std::optional<int64_t> index = std::nullopt,
                                                   const CallOptions& call = {}) const;

  // Namespaces.

  absl::StatusOr<std::vector<NamespaceInfo>> ListNamespaces(const CallOptions& call = {}) const;
  // An infinite lifetime keeps it for ever.
  absl::StatusOr<NamespaceInfo> SetNamespaceLifetime(absl::Duration lifetime,
                                                     const CallOptions& call = {}) const;
  absl::Status DeleteNamespace(const CallOptions& call = {}) const;
  // As lines of JSON.
  absl::Status ExportNamespace(std::ostream& out, const CallOptions& call = {}) const;
  // Replaces the namespace, all at once, and returns how many states it has. Retried only if `in`
  // can seek.
  absl::StatusOr<int64_t> ImportNamespace(std::istream& in, ImportMode mode,
                                          const CallOptions& call = {}) const;

  // The server.

  absl::StatusOr<std::vector<DeviceInfo>> ListDevices(const CallOptions& call = {}) const;
  // The GPUs that the server has found but cannot run on, each with the reason.
  absl::StatusOr<std::map<std::string, std::string>> ListUnusableDevices(
      const CallOptions& call = {}) const;
  absl::StatusOr<std::vector<KernelInfo>> ListKernels(const CallOptions& call = {}) const;

 private:
  friend class BlockGenerator;

  Client(std::shared_ptr<Connection> connection, std::string name_space)
      : connection_(std::move(connection)), name_space_(std::move(name_space)) {}

  std::shared_ptr<Connection> connection_;
  std::string name_space_;
};

}  // namespace tensorand::client
