#include "kernels/streams/engines/pcg.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "kernels/base/entropy.h"
#include "kernels/base/errors.h"
#include "kernels/streams/engines/pcg_lanes.h"

namespace tensorand::frameworks {
namespace {

using Number = __uint128_t;

struct [[gnu::packed]] Saved {
  Number state;
  Number increment;
  uint32_t has_spare;
  uint32_t spare;
};

static_assert(sizeof(Saved) == Pcg64::kSavedBytes);

// A hash that is another at each call.
struct Hasher {
  uint32_t operator()(uint32_t value) {
    value ^= key;
    key *= step;
    value *= key;
    return value ^ (value >> 16);
  }

  uint32_t key;
  uint32_t step;
};

std::array<uint64_t, 4> SeedWords(std::span<const uint32_t> entropy, uint32_t pool_size) {
  Hasher into_pool{0x43B0D7E5U, 0x931E8875U};
  std::vector<uint32_t> pool(pool_size);
  for (size_t i = 0; i < pool.size(); ++i) pool[i] = into_pool(i < entropy.size() ? entropy[i] : 0);
  const auto stir = [&](const uint32_t& from) {
    for (uint32_t& to : pool) {
      if (&to == &from) continue;
      const uint32_t mixed = 0xCA01F9DDU * to - 0x4973F715U * into_pool(from);
      to = mixed ^ (mixed >> 16);
    }
  };
  std::ranges::for_each(pool, stir);
  std::ranges::for_each(entropy.subspan(std::min(entropy.size(), pool.size())), stir);
  Hasher out_of_pool{0x8B51F9DDU, 0x58F38DEDU};
  std::array<uint32_t, 8> words{};
  for (size_t i = 0; i < words.size(); ++i) words[i] = out_of_pool(pool[i % pool.size()]);
  return std::bit_cast<std::array<uint64_t, 4>>(words);
}

// Some steps of the engine as one.
struct Leap {
  Number operator()(Number state) const { return state * multiplier + increment; }
  Leap Twice() const { return {multiplier * multiplier, (*this)(increment)}; }

  Number multiplier;
  Number increment;
};

}  // namespace

Pcg64::Pcg64(uint64_t seed) : Pcg64(std::bit_cast<std::array<uint32_t, 2>>(seed)) {}

Pcg64::Pcg64(std::span<const uint32_t> entropy, uint32_t pool_size) {
  const std::array<uint64_t, 4> words = SeedWords(entropy, pool_size);
  increment_ = (Number{words[2]} << 64 | words[3]) << 1 | 1U;
  state_ = increment_ + (Number{words[0]} << 64 | words[1]);
  Next();
}

Pcg64 Pcg64::FromEntropy() {
  return {Number{SystemEntropy()} << 64 | SystemEntropy(), Pcg64(SystemEntropy()).increment_};
}

absl::StatusOr<Pcg64> Pcg64::Load(std::string_view saved) {
  Saved fields{};
  if (saved.size() != sizeof fields) {
    return InvalidField("engine", "must have ", sizeof fields, " bytes, not ", saved.size());
  }
  std::memcpy(&fields, saved.data(), sizeof fields);
  // It could stand still, and a sampler that rejects its word would never end.
  if (fields.increment % 2 == 0) return InvalidField("engine", "PCG64's increment must be odd");
  Pcg64 engine(fields.state, fields.increment);
  if (fields.has_spare != 0) engine.spare_ = uint32_t{fields.spare};
  return engine;
}

std::string Pcg64::Save() const {
  const Saved fields{state_, increment_, spare_.has_value(), spare_.value_or(0)};
  return {reinterpret_cast<const char*>(&fields), sizeof fields};
}

// Several states leap over each other.
void Pcg64::Fill(Word* out, size_t count) {
  size_t done = 0;
  if (count > 4 * kPcgLanes) {
    std::array<Number, kPcgLanes> lanes{};
    for (Number& lane : lanes) lane = state_ = state_ * kMultiplier + increment_;
    Leap leap{kMultiplier, increment_};
    for (size_t steps = 1; steps < kPcgLanes; steps *= 2) leap = leap.Twice();
    const size_t rounds = (count - 1) / kPcgLanes;
    RunPcgLanes(lanes, leap.multiplier, leap.increment, rounds, out);
    state_ = lanes.front();
    done = rounds * kPcgLanes;
    out[done++] = Output(state_);
  }
  for (; done < count; ++done) out[done] = Next();
}

void Pcg64::Skip(uint64_t count) {
  for (Leap leap{kMultiplier, increment_}; count > 0; count /= 2, leap = leap.Twice()) {
    if (count % 2 == 1) state_ = leap(state_);
  }
}

void Pcg64::FillHalves(uint32_t* out, size_t count) {
  std::array<Word, 256> words;
  for (uint32_t* const end = out + count; out < end;) {
    const size_t taken = spare_ ? 0 : std::min<size_t>((end - out) / 2, words.size());
    if (taken == 0) {
      *out++ = NextHalf();
      continue;
    }
    Fill(words.data(), taken);
    std::memcpy(out, words.data(), taken * sizeof(Word));
    out += 2 * taken;
  }
}

void Pcg64::SkipHalves(uint64_t count) {
  if (count > 0 && std::exchange(spare_, std::nullopt)) --count;
  Skip(count / 2);
  if (count % 2 == 1) NextHalf();
}

}  // namespace tensorand::frameworks
