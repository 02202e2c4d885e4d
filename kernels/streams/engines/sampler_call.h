#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/streams/engines/best_target.h"
#include "kernels/streams/engines/sequence.h"

namespace tensorand::frameworks {

// The call that makes each scalar from a fixed number of words.
template <typename Engine, typename Sampler>
FrameworkCall<Engine> CallOf(const Sampler& sampler, size_t parts = 1) {
  return [sampler, parts](Engine& engine, size_t count, std::byte* out) {
    constexpr size_t kWords = Sampler::kWords;
    count *= parts;
    if (out == nullptr) return engine.Skip(count * kWords);
    alignas(64) std::array<typename Engine::Word, kTile * kWords> buffer;
    for (size_t done = 0; done < count; done += kTile) {
      const size_t taken = std::min(kTile, count - done);
      auto* values = reinterpret_cast<typename Sampler::Value*>(out) + done;
      auto* words = buffer.data();
      engine.Fill(words, taken * kWords);
      VectorLoop(taken, [=](size_t i) { sampler(words + i * kWords, values + i); });
    }
  };
}

}  // namespace tensorand::frameworks
