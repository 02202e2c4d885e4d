#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/support/element.h"

namespace tensorand {

// With the mean concentration * scale. NumPy calls the concentration its shape.
struct Gamma {
  static constexpr std::string_view kName = "gamma";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double concentration = 1;
  double scale = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"concentration", &Gamma::concentration, "NumPy's shape parameter",
                                /*required=*/true},
                      Parameter{"scale", &Gamma::scale, "Multiplies the values"}};
  }

  absl::Status Check(DType dtype, int64_t /*elements*/) const {
    TENSORAND_RETURN_IF_ERROR(CheckNotNegative("concentration", concentration));
    TENSORAND_RETURN_IF_ERROR(CheckNotNegative("scale", scale));
    const double reach = (concentration + 10 * std::sqrt(concentration) + 80) * scale;
    return CheckReach(scale > 1 ? "scale" : "concentration", reach, dtype);
  }
};

namespace native {

// Above this, a constant would overflow in a product, and a larger one would give the same values.
template <typename Real>
inline constexpr double kHuge = sizeof(Real) == 4 ? 1e30 : 1e300;

// Marsaglia and Tsang's method ("A Simple Method for Generating Gamma Variables", 2000). Below a
// concentration a of 1 it draws for a + 1, and the caller multiplies by exp(-spare / a).
template <typename Real>
struct GammaProposal {
  // Never declare one const: GCC would then keep it in memory, and not vectorise the loop.
  struct Candidate {
    // The value, for a scale of `mode` / ModeOf(concentration).
    TENSORAND_INLINE Real Times(Real mode) const {
      const Real root = 1 + t;
      const Real near = Fma(mode, t * Polynomial(t, Real{1}, Real{3}, Real{3}), mode);
      return t > Real{-0.25} ? near : mode * (root * root * root);
    }

    Real t;
    // What the test left of its exponential. Given acceptance, that is a fresh exponential.
    Real spare;
    bool accepted;
  };

  TENSORAND_INLINE static double ModeOf(double concentration) {
    return concentration + (concentration < 1 ? 2.0 / 3 : -1.0 / 3);
  }

  TENSORAND_INLINE explicit GammaProposal(double concentration)
      : spread(static_cast<Real>(1 / (3 * Sqrt(ModeOf(concentration))))),
        weight(static_cast<Real>(3 * Min(ModeOf(concentration), kHuge<Real>))) {}

  TENSORAND_INLINE Candidate operator()(const WordOf<Real>* words) const {
    const Real x = StandardNormal(words[0]);
    const Real t = x * spread;
    // The textbook's bound cancels to its fourth order in t, so a small t takes the series.
    Real series = 0;
    TENSORAND_UNROLL
    for (int k = sizeof(Real) == 4 ? 10 : 19; k >= 4; --k) {
      series = Fma(series, -t, static_cast<Real>(1.0 / (3 * k)));
    }
    const Real cubic = Polynomial(t, static_cast<Real>(1.0 / 3), Real{-0.5}, Real{1});
    const Real direct = weight * Fma(t, cubic, MinusLog(t > -1 ? 1 + t : 1));
    const Real bound = Abs(t) < Real{0.125} ? (x * t) * (x * t) * series : direct;
    const Real spare = StandardExponential(words[1]) - bound;
    return {t, spare, static_cast<bool>((t > -1) & (spare > 0))};
  }

  Real spread;
  Real weight;
};

template <typename Real>
struct GammaMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 2;

  TENSORAND_INLINE GammaMethod(const Arguments& arguments, const OutputType& /*type*/)
      : GammaMethod(arguments.real(0), arguments.real(1)) {}

  TENSORAND_INLINE GammaMethod(double a, double scale)
      : propose(a),
        mode(static_cast<Real>(a > 0 ? GammaProposal<Real>::ModeOf(a) * scale : 0)),
        decay(static_cast<Real>(a < 1 ? -Min(0.5 / Abs(a), kHuge<Real>) : 0)) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    auto candidate = propose(words);
    // In two halves, so that a large scale does not find it underflowed.
    const Real half = Exp(candidate.spare * decay);
    return {candidate.Times(mode) * half * half, candidate.accepted};
  }

  GammaProposal<Real> propose;
  Real mode;
  Real decay;
};

template <typename Use>
absl::Status ChooseSampler(const Gamma& gamma, const SampledTensor& tensor, const Use& use) {
  return UseMethod<GammaMethod>(gamma, tensor, use);
}

}  // namespace native
}  // namespace tensorand
