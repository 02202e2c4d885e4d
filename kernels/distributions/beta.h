#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/gamma.h"

namespace tensorand {

// From 0 to 1, with the mean a / (a + b).
struct Beta {
  static constexpr std::string_view kName = "beta";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double a = 1;
  double b = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"a", &Beta::a, "The first concentration", /*required=*/true},
                      Parameter{"b", &Beta::b, "The second concentration", /*required=*/true}};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    TENSORAND_RETURN_IF_ERROR(CheckPositive("a", a));
    return CheckPositive("b", b);
  }
};

namespace native {

// X / (X + Y) for two gammas. Their small factors are divided out before they can underflow.
template <typename Real>
struct BetaMethod {
  using Value = Real;
  using Word = WordOf<Real>;
  static constexpr int kWords = 4;

  TENSORAND_INLINE BetaMethod(const Arguments& arguments, const OutputType& /*type*/)
      : BetaMethod(arguments.real(0), arguments.real(1)) {}

  TENSORAND_INLINE BetaMethod(double a, double b) : first(a), second(b) {
    const double mode_a = GammaProposal<Real>::ModeOf(a);
    const double mode_b = GammaProposal<Real>::ModeOf(b);
    const double larger = Max(mode_a, mode_b);
    const double least = Min(a, b);
    first_mode = static_cast<Real>(Max(mode_a / larger, double{kTiny}));
    second_mode = static_cast<Real>(Max(mode_b / larger, double{kTiny}));
    first_decay = static_cast<Real>(a < 1 ? least / a : 0);
    second_decay = static_cast<Real>(b < 1 ? least / b : 0);
    decay = static_cast<Real>(Min(1 / least, kHuge<Real>));
  }

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    auto x = first(words);
    auto y = second(words + 2);
    const Real lead = Fma(x.spare, -first_decay, y.spare * second_decay) * decay;
    const Real small = Exp(-Abs(lead));
    const Real ours = x.Times(first_mode) * (lead < 0 ? small : 1);
    const Real theirs = y.Times(second_mode) * (lead < 0 ? 1 : small);
    // The smaller share is the precise one, and 1 less it is rounded only once.
    const Real sum = ours + theirs;
    const Real share = Min(ours, theirs) / sum;
    return {ours < theirs ? share : 1 - share,
            static_cast<bool>(x.accepted & y.accepted & (sum > 0))};
  }

  static constexpr double kTiny = sizeof(Real) == 4 ? 0x1p-149 : 0x1p-1074;

  GammaProposal<Real> first;
  GammaProposal<Real> second;
  Real first_mode;
  Real second_mode;
  Real first_decay;
  Real second_decay;
  Real decay;
};

template <typename Use>
absl::Status ChooseSampler(const Beta& beta, const SampledTensor& tensor, const Use& use) {
  return UseMethod<BetaMethod>(beta, tensor, use);
}

}  // namespace native
}  // namespace tensorand
