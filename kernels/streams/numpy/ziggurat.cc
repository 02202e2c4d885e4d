#include "kernels/streams/numpy/ziggurat.h"

#include "kernels/math/elementary.h"
#include "kernels/streams/numpy/ziggurat_tables.h"

namespace tensorand::frameworks {
namespace {

// The float tables drop this many bits of the integers.
constexpr Ziggurat<float> Narrowed(const Ziggurat<double>& wide, int dropped) {
  Ziggurat<float> narrow{};
  for (size_t i = 0; i < kLayers; ++i) {
    narrow.sure[i] = (wide.sure[i] + (uint64_t{1} << (dropped - 1))) >> dropped;
    narrow.widths[i] = static_cast<float>(wide.widths[i] * static_cast<double>(1 << dropped));
    narrow.heights[i] = static_cast<float>(wide.heights[i]);
  }
  return narrow;
}

template <typename Real>
struct Precision;

template <>
struct Precision<double> {
  static constexpr int kStepBits = 52;
  static constexpr const Ziggurat<double>& kNormal = kNormalZiggurat;
  static constexpr const Ziggurat<double>& kExponential = kExponentialZiggurat;
  static uint64_t Word(Pcg64& engine) { return engine.Next(); }
  static uint64_t ExponentialWord(Pcg64& engine) { return engine.Next() >> 3; }
  static double Fraction(Pcg64& engine) {
    return static_cast<double>(engine.Next() >> 11) * 0x1p-53;
  }
};

template <>
struct Precision<float> {
  static constexpr int kStepBits = 23;
  static constexpr Ziggurat<float> kNormal = Narrowed(kNormalZiggurat, 29);
  static constexpr Ziggurat<float> kExponential = {
      Narrowed(kExponentialZiggurat, 30).sure, kFloatExponentialWidths, kFloatExponentialHeights};
  static uint64_t Word(Pcg64& engine) { return engine.NextHalf(); }
  static uint64_t ExponentialWord(Pcg64& engine) { return engine.NextHalf() >> 1; }
  static float Fraction(Pcg64& engine) {
    return static_cast<float>(engine.NextHalf() >> 8) * 0x1p-24F;
  }
};

template <typename Real>
Real Inverted(Pcg64& engine) {
  return static_cast<Real>(0 - Log(1.0 - Precision<Real>::Fraction(engine)));
}

template <typename Real>
Real HeightIn(const Ziggurat<Real>& ziggurat, size_t layer, Pcg64& engine) {
  const Real bottom = ziggurat.heights[layer];
  return (ziggurat.heights[layer - 1] - bottom) * Precision<Real>::Fraction(engine) + bottom;
}

template <typename Real>
Real NormalTail(Pcg64& engine) {
  constexpr auto kStart = static_cast<Real>(3.6541528853610087963519472518);
  constexpr auto kOverStart = static_cast<Real>(0.27366123732975827203338247596);
  while (true) {
    const Real x = kOverStart * Inverted<Real>(engine);
    if (2 * Inverted<Real>(engine) > x * x) return kStart + x;
  }
}

template <typename Real>
Real StandardNormal(Pcg64& engine) {
  const Ziggurat<Real>& ziggurat = Precision<Real>::kNormal;
  while (true) {
    const uint64_t word = Precision<Real>::Word(engine);
    const size_t layer = word % kLayers;
    const uint64_t steps = (word >> 9) % (uint64_t{1} << Precision<Real>::kStepBits);
    const Real size = static_cast<Real>(static_cast<int64_t>(steps)) * ziggurat.widths[layer];
    const auto sign = static_cast<WordOf<Real>>(word >> 8 << (8 * sizeof(Real) - 1));
    const Real x = BitCast<Real>(BitCast<WordOf<Real>>(size) | sign);
    if (steps < ziggurat.sure[layer]) [[likely]]
      return x;
    if (layer == 0)
      return (steps >> 8 & 1U) != 0 ? -NormalTail<Real>(engine) : NormalTail<Real>(engine);
    if (HeightIn(ziggurat, layer, engine) < Exp(-0.5 * x * x)) return x;
  }
}

template <typename Real>
Real StandardExponential(Pcg64& engine) {
  constexpr auto kTailStart = static_cast<Real>(7.6971174701310497140446280481);
  const Ziggurat<Real>& ziggurat = Precision<Real>::kExponential;
  while (true) {
    const uint64_t word = Precision<Real>::ExponentialWord(engine);
    const size_t layer = word % kLayers;
    const uint64_t steps = word / kLayers;
    const Real x = static_cast<Real>(static_cast<int64_t>(steps)) * ziggurat.widths[layer];
    if (steps < ziggurat.sure[layer]) [[likely]]
      return x;
    if (layer == 0) return kTailStart + Inverted<Real>(engine);
    if (HeightIn(ziggurat, layer, engine) < static_cast<Real>(Exp(-double{x}))) return x;
  }
}

}  // namespace

template <typename Real>
void FillStandardNormals(Pcg64& engine, Real* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = StandardNormal<Real>(engine);
}

template <typename Real>
void FillStandardExponentials(Pcg64& engine, Real* out, size_t count) {
  for (size_t i = 0; i < count; ++i) out[i] = StandardExponential<Real>(engine);
}

template void FillStandardNormals(Pcg64&, float*, size_t);
template void FillStandardNormals(Pcg64&, double*, size_t);
template void FillStandardExponentials(Pcg64&, float*, size_t);
template void FillStandardExponentials(Pcg64&, double*, size_t);

}  // namespace tensorand::frameworks
