// normal_ on PyTorch's CPU generator, which works in blocks of 16.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/torch/fractions.h"
#include "kernels/streams/torch/generator.h"

namespace tensorand::frameworks {

// How a block makes its pairs of values. Older releases have other ways for halves.
template <typename T>
struct NormalPairs {
  using Real = Wide<T>;
  // Whether words are drawn, and not used, for the elements after the last whole block.
  static constexpr bool kDrawsRest = !kIsHalf<T>;

  TENSORAND_INLINE static SineCosine<Real> Of(const uint32_t* for_radius, const uint32_t* for_angle,
                                              Real mean, Real std) {
    const auto [sine, cosine] =
        TorchNormalPair(TorchFraction<Real>(for_radius), TorchFraction<Real>(for_angle));
    return {Fma(sine, std, mean), Fma(cosine, std, mean)};
  }
};

template <typename T, typename Pairs = NormalPairs<T>>
struct NormalCall {
  using Real = Wide<T>;
  static constexpr size_t kWords = kWordsOf<Real>;
  static constexpr size_t kBlock = 16;
  static constexpr size_t kHalf = kBlock / 2;

  double mean;
  double std;
  size_t parts;
  bool noncontiguous;

  void operator()(TorchGenerator& generator, size_t count, std::byte* out) const {
    count *= parts;
    auto* values = reinterpret_cast<T*>(out);
    if (count < kBlock || noncontiguous) return OneByOne(generator, count, values);
    const size_t rest = count % kBlock;
    // The last block is made again from new words.
    const size_t unused = Pairs::kDrawsRest ? rest : 0;
    if (out == nullptr) {
      return generator.Skip((count - rest + unused + (rest > 0 ? kBlock : 0)) * kWords);
    }
    for (size_t done = 0; done < count - rest; done += kTile) {
      InBlocks(generator, std::min(kTile, count - rest - done) / kBlock, values + done);
    }
    if (rest > 0) {
      generator.Skip(unused * kWords);
      InBlocks(generator, 1, values + count - kBlock);
    }
  }

  // A short or noncontiguous tensor is computed in double, whatever its dtype.
  void OneByOne(TorchGenerator& generator, size_t count, T* out) const {
    if (out == nullptr && count > 2) {
      // Only a last, odd value leaves anything behind.
      count -= std::exchange(generator.spare_normal, std::nullopt) ? 1 : 0;
      generator.Skip(count / 2 * 4);
      count %= 2;
    }
    for (size_t i = 0; i < count; ++i) {
      const double z = NextTorchNormal(generator);
      if (out != nullptr) out[i] = RoundTo<T>(Fma(z, std, mean));
    }
  }

  // A block's first half gives radii and takes the cosines; its second gives angles and takes the
  // sines. The halves are set apart so that one flat loop computes all the pairs.
  void InBlocks(TorchGenerator& generator, size_t blocks, T* out) const {
    alignas(64) std::array<uint32_t, kTile * kWords> drawn;
    alignas(64) std::array<std::array<uint32_t, kTile / 2 * kWords>, 2> words;
    alignas(64) std::array<std::array<T, kTile / 2>, 2> values;
    generator.Fill(drawn.data(), blocks * kBlock * kWords);
    for (size_t half = 0; half < 2 * blocks; ++half) {
      std::memcpy(&words[half % 2][half / 2 * kHalf * kWords], &drawn[half * kHalf * kWords],
                  kHalf * sizeof(Real));
    }
    VectorLoop(blocks * kHalf, [&words, &values, mean = static_cast<Real>(mean),
                                std = static_cast<Real>(std)](size_t i) {
      const auto [sine, cosine] =
          Pairs::Of(&words[0][i * kWords], &words[1][i * kWords], mean, std);
      values[0][i] = RoundTo<T>(cosine);
      values[1][i] = RoundTo<T>(sine);
    });
    for (size_t half = 0; half < 2 * blocks; ++half) {
      std::memcpy(out + half * kHalf, &values[half % 2][half / 2 * kHalf], kHalf * sizeof(T));
    }
  }
};

}  // namespace tensorand::frameworks
