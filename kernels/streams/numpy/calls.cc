#include "kernels/streams/numpy/calls.h"

#include <array>
#include <utility>

#include "kernels/math/elementary.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/numpy/fraction.h"
#include "kernels/streams/numpy/integers.h"
#include "kernels/streams/numpy/ziggurat.h"

namespace tensorand::frameworks {
namespace {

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

template <typename Visitor>
auto VisitReal(DType dtype, const Visitor& visitor) {
  return dtype == DType::kFloat32 ? visitor(float{}) : visitor(double{});
}

}  // namespace

FrameworkCall<Pcg64> MakeNumpyCall(const Uniform& uniform, DType dtype) {
  const auto [low, high] = uniform;
  if (dtype == DType::kFloat32) {
    return FloatUniformCall{static_cast<float>(low), static_cast<float>(high - low)};
  }
  return CallOf<Pcg64>(UniformSampler<double, uint64_t>{low, high - low});
}

FrameworkCall<Pcg64> MakeNumpyCall(const RandInt& randint, DType dtype) {
  return MakeBoundedCall<Pcg64, /*kMasks=*/false>(randint, dtype);
}

FrameworkCall<Pcg64> MakeNumpyCall(const Normal& normal, DType dtype) {
  return VisitReal(dtype, [&]<typename T>(T) {
    return ScaledCall<T>(FillStandardNormals<T>, normal.mean, normal.std);
  });
}

FrameworkCall<Pcg64> MakeNumpyCall(const Exponential& exponential, DType dtype) {
  return VisitReal(dtype, [&]<typename T>(T) {
    return ScaledCall<T>(FillStandardExponentials<T>, 0, 1 / exponential.rate);
  });
}

FrameworkCall<Pcg64> MakeNumpyCall(const RawBits& /*bits*/, DType /*dtype*/) {
  return CopyWords<Pcg64>;
}

FrameworkCall<LegacyEngine> MakeLegacyCall(const Uniform& uniform, DType dtype) {
  return VisitReal(dtype, [&]<typename T>(T) {
    return CallOf<LegacyEngine>(
        UniformSampler<T, uint32_t>{uniform.low, uniform.high - uniform.low});
  });
}

FrameworkCall<LegacyEngine> MakeLegacyCall(const RandInt& randint, DType dtype) {
  return MakeBoundedCall<LegacyEngine, /*kMasks=*/true>(randint, dtype);
}

FrameworkCall<LegacyEngine> MakeLegacyCall(const Normal& normal, DType dtype) {
  return VisitReal(dtype, [&]<typename T>(T) {
    return ScaledCall<T>(FillPolarNormals, normal.mean, normal.std);
  });
}

FrameworkCall<LegacyEngine> MakeLegacyCall(const Exponential& exponential, DType dtype) {
  return VisitReal(dtype, [&]<typename T>(T) {
    return CallOf<LegacyEngine>(LegacyExponentialSampler<T>{1 / exponential.rate});
  });
}

FrameworkCall<LegacyEngine> MakeLegacyCall(const RawBits& /*bits*/, DType /*dtype*/) {
  return CopyWords<LegacyEngine>;
}

}  // namespace tensorand::frameworks
