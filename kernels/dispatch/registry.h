#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/dispatch/kernel.h"
#include "kernels/dispatch/stream.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

// The names must outlive the registry.
struct KernelKey {
  std::string_view stream;  // its Stream::key()
  std::string_view distribution;
  DType dtype;
  std::string_view backend;

  auto operator<=>(const KernelKey&) const = default;
};

// Takes a recipe that has passed Registry::Validate.
using KernelFactory = std::function<std::unique_ptr<Kernel>(const Recipe&)>;

// The streams, and a kernel for each stream, distribution, dtype and back end that has one.
// builtin.h gives the filled registry. The const methods are thread-safe.
class Registry {
 public:
  // A name's pinned release must come first, and no release twice.
  void AddStream(std::unique_ptr<const Stream> stream);
  void AddKernels(std::string_view stream, std::string_view distribution,
                  std::span<const DType> dtypes, std::string_view backend,
                  const KernelFactory& factory);

  // Reads NAME[@RELEASE][:GEOMETRY] in any case, and pins it. Empty text is `native`.
  absl::StatusOr<StreamId> ParseStream(std::string_view text) const;
  absl::StatusOr<const Stream*> FindStream(const StreamId& id) const;

  // Null if `backend` has no kernel for the recipe.
  const KernelFactory* FindKernel(const Recipe& recipe, std::string_view backend) const;
  std::vector<KernelKey> Kernels() const;  // in order

  // The first state of a seed, which is either a number or a list of words.
  absl::StatusOr<State> Seed(std::string_view stream, std::optional<uint64_t> number,
                             std::span<const uint32_t> words = {}) const;

  absl::Status Validate(const State& state) const;
  absl::Status Validate(const Recipe& recipe) const;

  // The recipe of the next draw from `state`. Quick; Stream::Advance moves the state.
  absl::StatusOr<Recipe> Plan(const State& state, const TensorSpec& tensor,
                              const PlanOptions& options = {}) const;

  // Between a valid state and the bytes in which its framework stores one.
  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const;
  absl::StatusOr<State> DecodeFrameworkState(std::string_view stream, std::string_view bytes) const;

 private:
  using Releases = std::vector<std::unique_ptr<const Stream>>;

  struct HashOfKey {
    size_t operator()(const KernelKey& key) const;
  };

  absl::StatusOr<const Releases*> FindReleases(std::string_view name) const;
  absl::Status CheckSupported(std::string_view stream, const TensorSpec& tensor) const;
  absl::Status CheckCommon(const Stream& stream, const Recipe& recipe) const;

  std::map<std::string_view, Releases> streams_;
  std::unordered_map<KernelKey, KernelFactory, HashOfKey> kernels_;
};

}  // namespace tensorand
