#include "kernels/streams/torch/old_calls.h"

#include <numbers>

#include "kernels/streams/torch/normal_call.h"

namespace tensorand::frameworks {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// Of an angle from 0 to a little over 2 pi, as glibc 2.28 and later round them. The coefficients
// are those of Arm's Optimized Routines.
TENSORAND_INLINE SineCosine<float> GlibcSinCos(float angle) {
  const auto quarters = static_cast<int32_t>(Fma(double{angle}, 2 / std::numbers::pi, 0.5));
  const double x = Fma(-static_cast<double>(quarters), std::numbers::pi / 2, double{angle});
  const double z = x * x;
  const double sine = Fma(x * z * z, Fma(z, -0x1.994eb3774cf24p-13, 0x1.1107605230bc4p-7),
                          Fma(x * z, -0x1.555545995a603p-3, x));
  const double cosine = Fma(z * z * z, Fma(z, 0x1.99343027bf8c3p-16, -0x1.6c087e89a359dp-10),
                            Fma(z * z, 0x1.55553e1068f19p-5, Fma(z, -0x1.ffffffd0c621cp-2, 1.0)));
  return Turned<float>({static_cast<float>(sine), static_cast<float>(cosine)}, quarters);
}

// With as many bits as T has.
template <typename T>
TENSORAND_INLINE Wide<T> FractionOf(const uint32_t* words) {
  if constexpr (kIsHalf<T>) {
    constexpr int32_t kSteps = std::is_same_v<T, Float16> ? 1 << 11 : 1 << 8;
    return static_cast<float>(static_cast<int32_t>(words[0] % kSteps)) / kSteps;
  } else {
    return TorchFraction<T>(words);
  }
}

template <typename T>
struct UniformOf211 {
  using Value = T;
  static constexpr int kWords = kWordsOf<Wide<T>>;

  Wide<T> low;
  Wide<T> width;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = RoundTo<T>(Fma(FractionOf<T>(words), width, low));
  }
};

template <typename T>
struct PairsOf211 {
  static constexpr bool kDrawsRest = true;

  TENSORAND_INLINE static SineCosine<float> Of(const uint32_t* for_radius,
                                               const uint32_t* for_angle, float mean, float std) {
    const float radius = Rounded<T>(Sqrt(-2 * Rounded<T>(GlibcLog(1 - FractionOf<T>(for_radius)))));
    const auto [sine, cosine] = GlibcSinCos(Rounded<T>(kTurn * FractionOf<T>(for_angle)));
    const auto placed = [&](float direction) {
      const float z = Rounded<T>(radius * Rounded<T>(direction));
      return Rounded<T>(z * Rounded<T>(std)) + Rounded<T>(mean);
    };
    return {placed(sine), placed(cosine)};
  }
};

template <typename T>
struct PairsOf212 {
  static constexpr bool kDrawsRest = false;

  TENSORAND_INLINE static SineCosine<float> Of(const uint32_t* for_radius,
                                               const uint32_t* for_angle, float mean, float std) {
    const float radius = Sqrt(-2 * GlibcLog(1 - TorchFraction<float>(for_radius)));
    const auto [sine, cosine] =
        GlibcSinCos(static_cast<float>(kTurn * TorchFraction<float>(for_angle)));
    return {Fma(radius * sine, Rounded<T>(std), Rounded<T>(mean)),
            Fma(radius * cosine, Rounded<T>(std), Rounded<T>(mean))};
  }
};

template <template <typename> typename Pairs>
TorchCall WithHalvesBy(const Normal& normal, DType dtype, bool noncontiguous) {
  const auto call = [&]<typename T>(T) -> TorchCall {
    return NormalCall<T, Pairs<T>>{normal.mean, normal.std, 1, noncontiguous};
  };
  if (dtype == DType::kFloat16) return call(Float16{});
  if (dtype == DType::kBFloat16) return call(BFloat16{});
  return MakeTorchCall(normal, dtype, noncontiguous);
}

}  // namespace

TorchCall MakeUniformCallOf211(const Uniform& uniform, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    const Wide<T> low = Rounded<T>(uniform.low);
    const Wide<T> width = Rounded<T>(Rounded<T>(uniform.high) - low);
    return CallOf<TorchGenerator>(UniformOf211<T>{low, width}, PartsOf(dtype));
  });
}

TorchCall MakeNormalCallOf211(const Normal& normal, DType dtype, bool noncontiguous) {
  return WithHalvesBy<PairsOf211>(normal, dtype, noncontiguous);
}

TorchCall MakeNormalCallOf212(const Normal& normal, DType dtype, bool noncontiguous) {
  return WithHalvesBy<PairsOf212>(normal, dtype, noncontiguous);
}

}  // namespace tensorand::frameworks
