// The samplers of Paddle's GPU threads, where they are not PyTorch's.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/streams/paddle/binomial.h"

namespace tensorand::frameworks {

// What a draw in the dtype T is computed in.
template <typename T>
using PaddleComputed = std::conditional_t<std::is_integral_v<T>, float, T>;

template <typename T>
struct PaddleGpuBernoulli {
  using Parameters = Bernoulli;

  TENSORAND_INLINE static T Sample(ThreadPhilox& engine, const Bernoulli& bernoulli) {
    const uint32_t word = engine.Next();
    return RoundTo<T>(GridFraction<float>(&word) <= Rounded<PaddleComputed<T>>(bernoulli.p));
  }
};

template <typename T>
struct PaddleGpuBinomial {
  using Parameters = Binomial;

  struct Randoms : CardRandoms<PaddleComputed<T>> {
    using CardRandoms<PaddleComputed<T>>::CardRandoms;
    using Listed = float;
    TENSORAND_INLINE float Fraction() { return this->Uniform(); }
  };

  TENSORAND_INLINE static T Sample(ThreadPhilox& engine, const Binomial& binomial) {
    return PaddleBinomial<T>(Randoms(engine), binomial);
  }
};

}  // namespace tensorand::frameworks
