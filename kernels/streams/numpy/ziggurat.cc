// Marsaglia and Tsang's ziggurats, reading their words as NumPy's Generator does.
#include "kernels/streams/numpy/standard.h"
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
};

template <>
struct Precision<float> {
  static constexpr int kStepBits = 23;
  static constexpr Ziggurat<float> kNormal = Narrowed(kNormalZiggurat, 29);
  static constexpr Ziggurat<float> kExponential = {
      Narrowed(kExponentialZiggurat, 30).sure, kFloatExponentialWidths, kFloatExponentialHeights};
  static uint64_t Word(Pcg64& engine) { return engine.NextHalf(); }
  static uint64_t ExponentialWord(Pcg64& engine) { return engine.NextHalf() >> 1; }
};

template <typename Real>
Real Inverted(Pcg64& engine, Arithmetic arithmetic) {
  const double fraction = NextFraction<Real>(engine);
  if (arithmetic == Arithmetic::kHardware) return static_cast<Real>(-glibc::Log1p(-fraction));
  return static_cast<Real>(0 - Log(1 - fraction));
}

template <typename Real>
Real HeightIn(const Ziggurat<Real>& ziggurat, size_t layer, Pcg64& engine) {
  const Real bottom = ziggurat.heights[layer];
  return (ziggurat.heights[layer - 1] - bottom) * NextFraction<Real>(engine) + bottom;
}

template <typename Real>
Real NormalTail(Pcg64& engine, Arithmetic arithmetic) {
  constexpr auto kStart = static_cast<Real>(3.6541528853610087963519472518);
  constexpr auto kOverStart = static_cast<Real>(0.27366123732975827203338247596);
  while (true) {
    const Real x = kOverStart * Inverted<Real>(engine, arithmetic);
    if (2 * Inverted<Real>(engine, arithmetic) > x * x) return kStart + x;
  }
}

// Proposes x, and says whether it surely lies under the curve.
template <typename Real>
TENSORAND_INLINE bool IsSureNormal(uint64_t word, Real& x) {
  const Ziggurat<Real>& ziggurat = Precision<Real>::kNormal;
  const size_t layer = word % kLayers;
  const uint64_t steps = (word >> 9) % (uint64_t{1} << Precision<Real>::kStepBits);
  const Real size = static_cast<Real>(static_cast<int64_t>(steps)) * ziggurat.widths[layer];
  const auto sign = static_cast<WordOf<Real>>(word >> 8 << (8 * sizeof(Real) - 1));
  x = BitCast<Real>(BitCast<WordOf<Real>>(size) | sign);
  return steps < ziggurat.sure[layer];
}

template <typename Real>
TENSORAND_INLINE Real StandardNormal(uint64_t word, Pcg64& engine, Arithmetic arithmetic) {
  for (Real x = 0;; word = Precision<Real>::Word(engine)) {
    if (IsSureNormal(word, x)) [[likely]]
      return x;
    const size_t layer = word % kLayers;
    if (layer == 0) return ((word >> 17 & 1U) != 0 ? -1 : 1) * NormalTail<Real>(engine, arithmetic);
    if (HeightIn(Precision<Real>::kNormal, layer, engine) < glibc::Exp(-0.5 * x * x)) return x;
  }
}

template <typename Real>
TENSORAND_INLINE Real StandardExponential(Pcg64& engine, Arithmetic arithmetic) {
  constexpr auto kTailStart = static_cast<Real>(7.6971174701310497140446280481);
  const Ziggurat<Real>& ziggurat = Precision<Real>::kExponential;
  while (true) {
    const uint64_t word = Precision<Real>::ExponentialWord(engine);
    const size_t layer = word % kLayers;
    const uint64_t steps = word / kLayers;
    const Real x = static_cast<Real>(static_cast<int64_t>(steps)) * ziggurat.widths[layer];
    if (steps < ziggurat.sure[layer]) [[likely]]
      return x;
    if (layer == 0) return kTailStart + Inverted<Real>(engine, arithmetic);
    if (HeightIn(ziggurat, layer, engine) < static_cast<Real>(glibc::Exp(-double{x}))) return x;
  }
}

}  // namespace

template <typename Real>
Real NextNormal(Pcg64& engine) {
  return StandardNormal<Real>(Precision<Real>::Word(engine), engine, Arithmetic::kHardware);
}

template <typename Real>
Real NextExponential(Pcg64& engine) {
  return StandardExponential<Real>(engine, Arithmetic::kHardware);
}

template <typename Real>
void FillNormals(Pcg64& engine, std::span<Real> out, Arithmetic arithmetic) {
  Pcg64 ahead = engine;  // No call takes this copy, so it stays in registers.
  for (Real& value : out) {
    const uint64_t word = Precision<Real>::Word(ahead);
    if (IsSureNormal(word, value)) [[likely]]
      continue;
    engine = ahead;
    value = StandardNormal<Real>(word, engine, arithmetic);
    ahead = engine;
  }
  engine = ahead;
}

template <typename Real>
void FillExponentials(Pcg64& engine, std::span<Real> out, Arithmetic arithmetic) {
  for (Real& value : out) value = StandardExponential<Real>(engine, arithmetic);
}

template float NextNormal(Pcg64&);
template double NextNormal(Pcg64&);
template float NextExponential(Pcg64&);
template double NextExponential(Pcg64&);
template void FillNormals(Pcg64&, std::span<float>, Arithmetic);
template void FillNormals(Pcg64&, std::span<double>, Arithmetic);
template void FillExponentials(Pcg64&, std::span<float>, Arithmetic);
template void FillExponentials(Pcg64&, std::span<double>, Arithmetic);

}  // namespace tensorand::frameworks
