// What PyTorch's two streams share as streams.
#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>

#include "kernels/streams/engines/stream_table.h"

namespace tensorand::frameworks {

// PyTorch's binomial is computed in its dtype, and has only float ones.
inline DType TorchDefaultDType(const Distribution& distribution) {
  return std::holds_alternative<Binomial>(distribution) ? DType::kFloat32
                                                        : DefaultDType(distribution);
}

// Adds a stream S for each of several releases that draw alike. The first has the kernels.
template <typename S>
void RegisterReleases(Registry& registry, StreamTraits traits,
                      std::initializer_list<std::string_view> releases, const Table& table) {
  for (const std::string_view release : releases) {
    traits.release = release;
    auto stream = std::make_unique<S>(traits, table);
    if (traits.same_as.empty()) {
      traits.same_as = stream->key();
      TableStream::Register(registry, std::move(stream));
    } else {
      registry.AddStream(std::move(stream));
    }
    traits.pinned = false;
  }
}

}  // namespace tensorand::frameworks
