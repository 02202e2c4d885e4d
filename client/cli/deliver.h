#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cli/parse.h"
#include "client/cpp/values.h"

namespace tensorand::cli {

struct OutputFlags {
  Flag out;
  Flag recipe_out;
  bool json = false;
};

// Takes the tensor that `fetch` brings to its files, or shows it. Whatever can be refused is
// refused before `fetch` runs; if it fails after reserving, the error says where the recipe is.
absl::Status Deliver(
    const OutputFlags& flags, const client::TensorInfo& expected,
    absl::FunctionRef<absl::StatusOr<client::TensorInfo>(const client::Sink&)> fetch);

}  // namespace tensorand::cli
