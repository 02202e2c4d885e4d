// Working out a truncated normal's sampler takes many times as long as using it. So this kernel
// estimates it where that is enough, and else works it out once for each set of parameters.
#include "kernels/streams/native/truncated_kernel.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/base/mutex.h"
#include "kernels/streams/native/element_attempts.h"
#include "kernels/streams/native/estimated_truncation.h"
#include "kernels/streams/native/many_masses.h"
#include "kernels/streams/native/operand_kernel.h"

namespace tensorand::native {
namespace {

using Key = decltype(Arguments::bits);
constexpr size_t kSize = ElementTile::kSize;

struct HashOfKey {
  size_t operator()(const Key& key) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), sizeof key});
  }
};

// An element sampler whose one argument is a place in a list of methods.
template <typename M>
struct Listed {
  using Method = M;
  static constexpr size_t kArguments = 1;

  const M* methods;

  TENSORAND_INLINE const M& operator()(const Arguments& arguments) const {
    return methods[arguments.bits[0]];
  }
};

template <typename Real>
class TruncatedKernel final : public OperandKernel {
  using Method = TruncatedNormalMethod<Real>;

 public:
  using OperandKernel::OperandKernel;

  int64_t grain() const override { return int64_t{1} << 14; }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    return ForEachTile(runs, {maps_, kMaxArguments}, context.stop, [&](const ElementTile& tile) {
      alignas(64) std::array<Real, kSize> values;
      alignas(64) std::array<uint32_t, kSize> places;
      const size_t left = Estimate(tile, values.data(), places.data());
      if (left > 0) WorkOut(tile, {places.data(), left}, values.data());
      Store(values.data(), tile.count, type_, out);
      out += tile.count * type_.scalar_size;
    });
  }

 private:
  // These two list the places that still have no value, and return how many there are.

  size_t Estimate(const ElementTile& tile, double* /*values*/, uint32_t* places) const {
    std::iota(places, places + tile.count, 0);
    return tile.count;
  }

  size_t Estimate(const ElementTile& tile, float* values, uint32_t* places) const {
    alignas(64) std::array<std::byte, kSize * sizeof(uint32_t) + 256> room;
    alignas(64) std::array<uint16_t, kSize> sure;
    const auto* words = reinterpret_cast<const uint32_t*>(
        ReadWords(bits_, 0, tile, sizeof(uint32_t), /*pairs=*/false, room.data()));
    VectorLoop<ElementTile::kPadding>(
        tile.padded(), [&tile, words, values, sure = sure.data(), format = type_.format](size_t i) {
          const auto real = [&](size_t k) { return BitCast<double>(tile.arguments[k][i]); };
          Attempt<float> attempt =
              EstimatedTruncation({real(0), real(1), real(2), real(3)}, format, words[i]);
          values[i] = attempt.value;
          sure[i] = attempt.accepted ? 1 : 0;
        });
    return ListZeros(sure.data(), tile.count, places);
  }

  void WorkOut(const ElementTile& tile, std::span<const uint32_t> places, Real* values) {
    std::vector<Key> keys;
    keys.reserve(places.size());
    ElementTile listed;  // Its one argument is a place in `keys`.
    listed.count = places.size();
    listed.consecutive = tile.consecutive && listed.count == tile.count;
    for (size_t i = 0; i < listed.padded(); ++i) {
      const uint32_t place = places[std::min(i, places.size() - 1)];
      Key key;
      for (size_t k = 0; k < key.size(); ++k) key[k] = tile.arguments[k][place];
      if (i == 0 || key != keys.back()) keys.push_back(key);
      listed.positions[i] = tile.positions[place];
      listed.arguments[0][i] = keys.size() - 1;
    }
    const std::vector<Method> methods = MethodsFor(keys);
    const Listed<Method> sampler{methods.data()};
    TileAttempts attempts(sampler, bits_);
    const Real* made = attempts.Sample(listed);
    for (size_t i = 0; i < places.size(); ++i) values[places[i]] = made[i];
  }

  std::vector<Method> MethodsFor(std::span<const Key> keys) {
    std::vector<Method> methods(keys.size());
    std::vector<size_t> unknown;
    std::vector<TruncatedNormal> normals;
    bool has_room = false;
    {
      const ReaderLock reading(mutex_);
      for (size_t i = 0; i < keys.size(); ++i) {
        if (const auto found = known_.find(keys[i]); found != known_.end()) {
          methods[i] = found->second;
        } else {
          unknown.push_back(i);
          normals.push_back(WithArguments(TruncatedNormal{}, Arguments{keys[i]}));
        }
      }
      has_room = known_.size() < kMostTruncations;
    }

    const auto made = SamplersOfEach<Real>(normals, type_.format);
    for (size_t n = 0; n < made.size(); ++n) methods[unknown[n]].samplers = made[n];
    if (!has_room || unknown.empty()) return methods;
    const WriterLock writing(mutex_);
    for (const size_t i : unknown) {
      if (known_.size() < kMostTruncations) known_.try_emplace(keys[i], methods[i]);
    }
    return methods;
  }

  SharedMutex mutex_;
  std::unordered_map<Key, Method, HashOfKey> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuTruncatedKernel(const Recipe& recipe) {
  if (recipe.tensor.dtype == DType::kFloat64) {
    return std::make_unique<TruncatedKernel<double>>(recipe);
  }
  return std::make_unique<TruncatedKernel<float>>(recipe);
}

}  // namespace tensorand::native
