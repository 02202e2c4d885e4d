#pragma once

#include "kernels/builtin.h"
#include "server/rpc/draw_calls.h"
#include "server/store/memory_storage.h"

namespace tensorand::server {

// A fresh server without its transport, with limits that keep every call brief.
struct SmallServer {
  static Devices& SharedDevices() {
    static Devices devices(1);
    return devices;
  }

  CallContext NewCall() const { return {grant, absl::Hours(1), {}}; }

  // Aborts unless the recipe of a tensor that was served gives the same bytes again.
  void CheckRepeatable(const v1::Tensor& tensor, const v1::ExpandRequest& how);

  Grant grant{.namespaces = {"*"}};
  DrawLimits limits{.max_call_bytes = 1 << 14, .memory_budget = 16 << 20};
  Store store{MakeMemoryStorage()};
  Generators generators{store, BuiltinRegistry(), {.max_sequential_words = 1 << 17}};
  DrawResources resources{BuiltinRegistry(), SharedDevices(), limits, generators.rules()};
  DrawCalls draws{generators, resources};
};

}  // namespace tensorand::server
