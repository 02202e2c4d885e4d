#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/distributions/gamma.h"

namespace tensorand {

// Shares that sum to 1 along the last dimension.
struct Dirichlet {
  static constexpr std::string_view kName = "dirichlet";
  static constexpr DType kDefaultDType = DType::kFloat32;
  static constexpr auto kNativeDTypes = kEveryFloatDType;

  double concentration = 1;

  static constexpr auto Parameters() {
    return std::tuple{Parameter{"concentration", &Dirichlet::concentration,
                                "One for each share, or one for all", /*required=*/true}};
  }

  absl::Status Check(DType /*dtype*/, int64_t /*elements*/) const {
    return CheckNotNegative("concentration", concentration);
  }
};

template <>
inline constexpr RowForm kRowFormOf<Dirichlet> = RowForm::kAligned;

namespace native {

// A gamma, as size * exp(exponent), which cannot underflow.
struct Share {
  double size;
  double exponent;

  TENSORAND_INLINE double Beside(double greatest_exponent) const {
    return size * Exp(exponent - greatest_exponent);
  }

  // A row of zero concentrations is all zero, as in NumPy.
  TENSORAND_INLINE static double Of(double size, double sum) { return size / Max(sum, 0x1p-1022); }
};

template <typename Real>
struct ShareMethod {
  using Value = Share;
  using Word = WordOf<Real>;
  static constexpr int kWords = 2;

  TENSORAND_INLINE ShareMethod(const Arguments& arguments, const OutputType& /*type*/)
      : ShareMethod(arguments.real(0)) {}

  TENSORAND_INLINE explicit ShareMethod(double a)
      : propose(a),
        mode(a > 0 ? GammaProposal<Real>::ModeOf(a) * 0x1p-32 : 0),
        decay(a < 1 ? -Min(1 / Abs(a), 1e306) : 0) {}

  TENSORAND_INLINE Attempt<Value> Try(const Word* words) const {
    auto candidate = propose(words);
    GammaProposal<double>::Candidate wide{candidate.t, candidate.spare, true};
    return {{wide.Times(mode), mode > 0 ? wide.spare * decay : -1e308}, candidate.accepted};
  }

  GammaProposal<Real> propose;
  double mode;  // scaled down, so that no sum overflows
  double decay;
};

template <typename Real>
struct DirichletSampler {
  static constexpr bool kByRow = true;

  Varying<ShareMethod<Real>, 1> shares;
};

template <typename Use>
absl::Status ChooseSampler(const Dirichlet& dirichlet, const SampledTensor& tensor,
                           const Use& use) {
  if (tensor.dtype == DType::kFloat64) {
    return use(DirichletSampler<double>{VaryingFor<ShareMethod<double>>(dirichlet, tensor.dtype)});
  }
  return use(DirichletSampler<float>{VaryingFor<ShareMethod<float>>(dirichlet, tensor.dtype)});
}

}  // namespace native
}  // namespace tensorand
