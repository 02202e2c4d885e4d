// Which Philox words PyTorch's dropout, bernoulli and multinomial kernels, and Paddle's dropout,
// take on a GPU. They leave the usual grid: each thread makes a pack of consecutive elements, from
// one word each.
#pragma once

#include <cstdint>
#include <cstring>
#include <variant>

#include "kernels/math/divisor.h"
#include "kernels/math/philox.h"
#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/tensor/dtype.h"

namespace tensorand::frameworks {

struct PackedRules {
  uint64_t seed;
  uint64_t offset;     // the generator's, in 32-bit words; a multiple of 4 unless packs are of 4
  uint64_t pack_size;  // 1, 2, 4 or 8
  uint64_t round_packs;
  // After each row of so many packs, `idle_threads` are passed over.
  uint64_t row_packs = 1;
  uint64_t idle_threads = 0;
};

// Plain data, so that it can be an argument of a GPU kernel.
class PackedGrid {
 public:
  // A pack of 8 also takes the block after this one.
  struct Place {
    uint64_t counter;
    uint64_t thread;
  };

  explicit PackedGrid(const PackedRules& rules)
      : key_(rules.seed), rules_(rules), by_round_(rules.round_packs), by_row_(rules.row_packs) {}

  TENSORAND_INLINE const PhiloxKey& key() const { return key_; }
  TENSORAND_INLINE uint64_t pack_size() const { return rules_.pack_size; }
  // A pack begins so many words into its block, and goes on into the next.
  TENSORAND_INLINE uint64_t slide() const { return rules_.offset % 4; }

  TENSORAND_INLINE Place PlaceOf(uint64_t pack) const {
    const uint64_t round = by_round_.Divide(pack);
    const uint64_t within = pack - round * rules_.round_packs;
    return {rules_.offset / 4 + round * ((rules_.pack_size + 3) / 4),
            within + by_row_.Divide(within) * rules_.idle_threads};
  }

 private:
  PhiloxKey key_;
  PackedRules rules_;
  Divisor by_round_;
  Divisor by_row_;
};

// A float fraction, whatever the dtype.
template <typename T>
struct PackedFraction {
  using Value = T;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = GridFraction<float>(words);
  }
};

using PackedSampler =
    std::variant<GridBernoulli<uint8_t>, GridBernoulli<uint16_t>, GridBernoulli<uint32_t>,
                 GridBernoulli<uint64_t>, PackedFraction<float>, PackedFraction<double>>;

// Its ones are those of the dtype.
template <typename Sampler>
Sampler MaskSampler(float p, DType dtype) {
  const ElementBytes one = EncodeElement(dtype, 1).value_or(ElementBytes{});
  return VisitWidth(dtype, [&]<typename Bits>(Bits one_bits) -> Sampler {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    return GridBernoulli<Bits>{p, one_bits};
  });
}

struct PackedDraw {
  PackedGrid grid;
  PackedSampler sampler;
};

}  // namespace tensorand::frameworks
