#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>

#include "kernels/streams/engines/stream_table.h"

namespace tensorand::frameworks {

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
