#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/dispatch/kernel.h"
#include "kernels/dispatch/stream.h"
#include "kernels/tensor/recipe.h"

namespace tensorand {

// The names must outlive the registry.
struct KernelKey {
  std::string_view stream;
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
  // Whether a kernel can run a recipe that has its key.
  using Condition = std::function<bool(const Recipe&)>;

  void AddStream(std::unique_ptr<const Stream> stream);
  void AddKernels(std::string_view stream, std::string_view distribution,
                  std::span<const DType> dtypes, std::string_view backend,
                  const KernelFactory& factory, const Condition& condition = nullptr);

  // Reads NAME[@RELEASE][:GEOMETRY] in any case, and pins it. Empty text is `native`.
  absl::StatusOr<StreamId> ParseStream(std::string_view text) const;
  absl::StatusOr<const Stream*> FindStream(const StreamId& id) const;

  // Null if `backend` has no kernel for the recipe.
  const KernelFactory* FindKernel(const Recipe& recipe, std::string_view backend) const;
  std::vector<KernelKey> Kernels() const;

  absl::Status Validate(const State& state) const;
  absl::Status Validate(const Recipe& recipe) const;

  // The recipe of the next draw from `state`. Quick; Stream::Advance moves the state.
  absl::StatusOr<Recipe> Plan(const State& state, const TensorSpec& tensor,
                              const PlanOptions& options = {}) const;

  // Between a valid state and the bytes in which its framework stores one.
  absl::StatusOr<std::string> EncodeFrameworkState(const State& state) const;
  absl::StatusOr<State> DecodeFrameworkState(std::string_view stream, std::string_view bytes) const;

 private:
  struct Entry {
    KernelFactory factory;
    Condition condition;
  };

  absl::StatusOr<const Stream*> FindStream(std::string_view name) const;
  absl::Status CheckSupported(std::string_view stream, const TensorSpec& tensor) const;
  absl::StatusOr<const Stream*> CheckCommon(const Recipe& recipe) const;

  std::map<std::string_view, std::unique_ptr<const Stream>> streams_;
  std::map<KernelKey, Entry> kernels_;
};

}  // namespace tensorand
