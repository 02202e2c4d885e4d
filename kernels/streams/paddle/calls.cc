#include "kernels/streams/paddle/calls.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/streams/engines/library_math.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/paddle/rules.h"

namespace tensorand::frameworks {
namespace {

// word / 2^64, rounded to nearest and then kept below 1.
template <typename Real>
TENSORAND_INLINE Real Fraction(uint64_t word) {
  if constexpr (std::is_same_v<Real, float>) {
    // AVX2 cannot convert 64-bit integers. Bits that a double would lose are gathered into one, so
    // that the way through double rounds only once.
    constexpr uint64_t kLost = 0x7FF;
    word = (word >> 53) == 0 ? word : (word | ((word & kLost) + kLost)) & ~kLost;
  }
  const double high = BitCast<double>((word >> 32) | 0x4530000000000000U) - (0x1p84 + 0x1p52);
  const double whole = high + BitCast<double>((word & 0xFFFFFFFFU) | 0x4330000000000000U);
  constexpr Real kBelowOne = 1 - std::numeric_limits<Real>::epsilon() / 2;
  const Real fraction = static_cast<Real>(whole) * Real{0x1p-64};
  return fraction < kBelowOne ? fraction : kBelowOne;
}

template <typename T>
struct UniformSampler {
  using Value = T;
  static constexpr int kWords = 1;

  Wide<T> low;
  Wide<T> width;

  TENSORAND_INLINE void operator()(const uint64_t* words, Value* out) const {
    out[0] = RoundTo<T>(Fraction<Wide<T>>(words[0]) * width + low);
  }
};

// The rejecting samplers below draw only as many words as are still needed if none is rejected, so
// the engine never runs ahead of Paddle's.

// Lemire's method: the top half of word * range, unless the bottom half would bias it.
template <typename T>
struct RandIntCall {
  int64_t low;
  uint64_t range;  // below 2^32
  uint64_t threshold = (0 - range) % range;

  void operator()(Twister64& engine, size_t count, std::byte* out) const {
    alignas(64) std::array<uint64_t, kLongestTile> buffer;
    uint64_t* words = buffer.data();
    const auto biased = [this](uint64_t word) { return word * range < threshold; };
    for (size_t kept = 0; kept < count;) {
      engine.Fill(words + kept, count - kept);
      kept = std::remove_if(words + kept, words + count, biased) - words;
    }
    if (out == nullptr) return;
    VectorLoop(count, [words, values = reinterpret_cast<T*>(out), low = low,
                       range = static_cast<uint32_t>(range)](size_t i) {
      const uint64_t carry = ((words[i] & 0xFFFFFFFFU) * range) >> 32;
      values[i] =
          static_cast<T>(low + static_cast<int64_t>(((words[i] >> 32) * range + carry) >> 32));
    });
  }
};

// Marsaglia's polar method. The spare value of an odd count is lost.
template <typename T>
struct NormalCall {
  using Real = Wide<T>;
  static constexpr size_t kPairs = kTile / 2;
  using Plane = std::array<Real, kPairs>;

  Real mean;
  Real std;
  size_t parts;

  void operator()(Twister64& engine, size_t count, std::byte* out) const {
    count *= parts;
    for (size_t done = 0; done < count; done += kTile) {
      const size_t taken = std::min(kTile, count - done);
      const size_t pairs = (taken + 1) / 2;
      alignas(64) Plane xs;
      alignas(64) Plane ys;
      DrawPointsInDisc(engine, pairs, xs, ys);
      if (out == nullptr) continue;
      alignas(64) std::array<T, kTile> values;
      VectorLoop(pairs, [&xs, &ys, &values, mean = mean, std = std](size_t i) {
        const Real square = xs[i] * xs[i] + ys[i] * ys[i];
        const Real scale = Sqrt(-2 * Logarithm(square) / square);
        values[2 * i] = RoundTo<T>(ys[i] * scale * std + mean);
        values[2 * i + 1] = RoundTo<T>(xs[i] * scale * std + mean);
      });
      std::memcpy(out + done * sizeof(T), values.data(), taken * sizeof(T));
    }
  }

  TENSORAND_INLINE static float Logarithm(float x) { return GlibcLog(x); }
  TENSORAND_INLINE static double Logarithm(double x) { return Log(x); }

  static void DrawPointsInDisc(Twister64& engine, size_t pairs, Plane& xs, Plane& ys) {
    alignas(64) std::array<uint64_t, 2 * kPairs> words;
    alignas(64) std::array<Real, 2 * kPairs> points;
    for (size_t kept = 0; kept < pairs;) {
      const size_t tried = pairs - kept;
      engine.Fill(words.data(), 2 * tried);
      VectorLoop(2 * tried, [&](size_t i) { points[i] = 2 * Fraction<Real>(words[i]) - 1; });
      for (size_t i = 0; i < tried; ++i) {
        const Real x = xs[kept] = points[2 * i];
        const Real y = ys[kept] = points[2 * i + 1];
        const Real square = x * x + y * y;
        kept += static_cast<size_t>(square <= 1) & static_cast<size_t>(square > 0);
      }
    }
  }
};

}  // namespace

PaddleCall MakePaddleCall(const Uniform& uniform, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    const Wide<T> low = Rounded<float>(uniform.low);
    return CallOf<Twister64>(UniformSampler<T>{low, Rounded<float>(uniform.high) - low});
  });
}

PaddleCall MakePaddleCall(const RandInt& randint, DType dtype) {
  if (dtype == DType::kInt32) return RandIntCall<int32_t>{randint.low, RangeOf(randint)};
  return RandIntCall<int64_t>{randint.low, RangeOf(randint)};
}

PaddleCall MakePaddleCall(const Normal& normal, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) -> PaddleCall {
    return NormalCall<T>{Rounded<float>(normal.mean), PaddleScalarStd(normal, dtype),
                         static_cast<size_t>(PartsOf(dtype))};
  });
}

}  // namespace tensorand::frameworks
