#include "kernels/streams/numpy/calls.h"

#include <array>
#include <utility>

#include "kernels/math/elementary.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/numpy/integers.h"
#include "kernels/streams/numpy/ziggurat.h"

namespace tensorand::frameworks {
namespace {

TENSORAND_INLINE double Fraction(const uint64_t* words) {
  return DoubleFrom53Bits(words[0] >> 11) * 0x1p-53;
}

TENSORAND_INLINE double Fraction(const uint32_t* words) {
  return (static_cast<int32_t>(words[0] >> 5) * 0x1p26 + static_cast<int32_t>(words[1] >> 6)) *
         0x1p-53;
}

template <typename T, typename Word>
struct UniformSampler {
  using Value = T;
  static constexpr int kWords = 8 / sizeof(Word);

  double low;
  double width;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = static_cast<T>(low + width * Fraction(words));
  }
};

template <typename T>
struct LegacyExponentialSampler {
  using Value = T;
  static constexpr int kWords = 2;

  double mean;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = static_cast<T>(mean * (0 - Log(1 - Fraction(words))));
  }
};

template <typename Engine>
void CopyWords(Engine& engine, size_t count, std::byte* out) {
  if (out == nullptr) return engine.Skip(count);
  engine.Fill(reinterpret_cast<typename Engine::Word*>(out), count);
}

struct FloatUniformCall {
  float low;
  float width;

  void operator()(Pcg64& engine, size_t count, std::byte* out) const {
    if (out == nullptr) return engine.SkipHalves(count);
    alignas(64) std::array<uint32_t, kLongestTile> words;
    engine.FillHalves(words.data(), count);
    VectorLoop(count, [&words, values = reinterpret_cast<float*>(out), low = low,
                       width = width](size_t i) {
      values[i] =
          low + width * (static_cast<float>(static_cast<int32_t>(words[i] >> 8)) * 0x1p-24F);
    });
  }
};

// Marsaglia's polar method. It draws no more words than it needs if none is rejected.
void FillPolarNormals(LegacyEngine& engine, double* out, size_t count) {
  if (count > 0 && engine.spare_normal) {
    *out++ = *std::exchange(engine.spare_normal, std::nullopt);
    --count;
  }
  const size_t pairs = (count + 1) / 2;
  alignas(64) std::array<uint32_t, 4 * kTile> words;
  alignas(64) std::array<double, 2 * kTile> points;
  for (size_t kept = 0; kept < pairs;) {
    const size_t tried = pairs - kept;
    engine.Fill(words.data(), 4 * tried);
    for (size_t i = 0; i < tried; ++i) {
      const double x = points[2 * kept + 1] = 2 * Fraction(&words[4 * i]) - 1;
      const double y = points[2 * kept] = 2 * Fraction(&words[4 * i + 2]) - 1;
      const double square = x * x + y * y;
      kept += static_cast<size_t>(square < 1) & static_cast<size_t>(square > 0);
    }
  }
  VectorLoop(pairs, [&points](size_t i) {
    const double square = points[2 * i] * points[2 * i] + points[2 * i + 1] * points[2 * i + 1];
    const double scale = Sqrt(-2 * Log(square) / square);
    points[2 * i] *= scale;
    points[2 * i + 1] *= scale;
  });
  std::copy_n(points.begin(), count, out);
  if (count % 2 == 1) engine.spare_normal = points[count];
}

// Scales and shifts standard values, in Real, and stores them as T.
template <typename T, typename Engine, typename Real>
FrameworkCall<Engine> ScaledCall(void (*fill)(Engine&, Real*, size_t), double shift, double scale) {
  return [fill, shift = static_cast<Real>(shift), scale = static_cast<Real>(scale)](
             Engine& engine, size_t count, std::byte* out) {
    alignas(64) std::array<Real, kLongestTile> standard;
    fill(engine, standard.data(), count);
    if (out == nullptr) return;
    VectorLoop(count, [&standard, values = reinterpret_cast<T*>(out), shift, scale](size_t i) {
      values[i] = static_cast<T>(shift + scale * standard[i]);
    });
  };
}

template <typename T>
FrameworkCall<Pcg64> GeneratorCall(const Distribution& distribution) {
  if (const auto* normal = std::get_if<Normal>(&distribution)) {
    return ScaledCall<T>(FillStandardNormals<T>, normal->mean, normal->std);
  }
  if (const auto* exponential = std::get_if<Exponential>(&distribution)) {
    return ScaledCall<T>(FillStandardExponentials<T>, 0, 1 / exponential->rate);
  }
  const auto [low, high] = std::get<Uniform>(distribution);
  if (sizeof(T) == 4)
    return FloatUniformCall{static_cast<float>(low), static_cast<float>(high - low)};
  return CallOf<Pcg64>(UniformSampler<double, uint64_t>{low, high - low});
}

template <typename T>
FrameworkCall<LegacyEngine> LegacyCall(const Distribution& distribution) {
  if (const auto* normal = std::get_if<Normal>(&distribution)) {
    return ScaledCall<T>(FillPolarNormals, normal->mean, normal->std);
  }
  if (const auto* exponential = std::get_if<Exponential>(&distribution)) {
    return CallOf<LegacyEngine>(LegacyExponentialSampler<T>{1 / exponential->rate});
  }
  const auto [low, high] = std::get<Uniform>(distribution);
  return CallOf<LegacyEngine>(UniformSampler<T, uint32_t>{low, high - low});
}

}  // namespace

FrameworkCall<Pcg64> MakeNumpyCall(const TensorSpec& tensor, const Pcg64& /*engine*/) {
  const Distribution& distribution = tensor.distribution;
  if (std::holds_alternative<RawBits>(distribution)) return CopyWords<Pcg64>;
  if (const auto* randint = std::get_if<RandInt>(&distribution)) {
    return MakeBoundedCall<Pcg64, /*kMasks=*/false>(*randint, tensor.dtype);
  }
  return tensor.dtype == DType::kFloat32 ? GeneratorCall<float>(distribution)
                                         : GeneratorCall<double>(distribution);
}

FrameworkCall<LegacyEngine> MakeNumpyCall(const TensorSpec& tensor,
                                          const LegacyEngine& /*engine*/) {
  const Distribution& distribution = tensor.distribution;
  if (std::holds_alternative<RawBits>(distribution)) return CopyWords<LegacyEngine>;
  if (const auto* randint = std::get_if<RandInt>(&distribution)) {
    return MakeBoundedCall<LegacyEngine, /*kMasks=*/true>(*randint, tensor.dtype);
  }
  return tensor.dtype == DType::kFloat32 ? LegacyCall<float>(distribution)
                                         : LegacyCall<double>(distribution);
}

}  // namespace tensorand::frameworks
