// Where ATen's rejecting samplers get their random numbers, and how they round. One algorithm runs
// on either of these, as ATen's own does.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "kernels/streams/engines/cuda_functions.h"
#include "kernels/streams/engines/grid_samplers.h"
#include "kernels/streams/engines/threads.h"
#include "kernels/streams/torch/fractions.h"

namespace tensorand::frameworks {

// A GPU thread's. They are floats even where the sampler works in double.
template <typename T>
class CardRandoms {
 public:
  using Real = Wide<T>;
  using Listed = Real;  // the type of a sampler's tables

  TENSORAND_INLINE explicit CardRandoms(ThreadPhilox& engine) : engine_(engine) {}

  // In (0, 1].
  TENSORAND_INLINE float Uniform() {
    const uint32_t word = engine_.Next();
    return GridFraction<float>(&word);
  }

  // In [0, 1).
  TENSORAND_INLINE float Fraction() {
    const uint32_t word = engine_.Next();
    return TorchFraction<float>(&word);
  }

  TENSORAND_INLINE float Normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return pair_[1];
    const std::array words = {engine_.Next(), engine_.Next()};
    GridNormal<float, true>{0, 1}(words.data(), pair_.data());
    return pair_[0];
  }

  template <typename Number>
  TENSORAND_INLINE static Number MultiplyAdd(Number a, Number b, Number c) {
    return Fma(a, b, c);
  }

  TENSORAND_INLINE static Real Log(Real x) { return CudaLog(x); }
  TENSORAND_INLINE static Real LogOfComplement(Real p) { return CudaLogOfComplement(p); }
  TENSORAND_INLINE static Real Pow(Real x, Real y) { return CudaPow(x, y); }

 private:
  ThreadPhilox& engine_;
  std::array<float, 2> pair_{};
  bool has_spare_ = false;
};

// The CPU generator's. PyTorch takes its functions from the C library, so ours may differ from them
// in the last bits of a double.
template <typename T, typename Generator>
class HostRandoms {
 public:
  using Real = double;
  using Listed = Real;

  TENSORAND_INLINE explicit HostRandoms(Generator& generator) : generator_(generator) {}

  // Both in [0, 1).
  TENSORAND_INLINE double Uniform() { return Fraction(); }
  TENSORAND_INLINE double Fraction() { return NextTorchFraction(generator_); }
  TENSORAND_INLINE double Normal() { return NextTorchNormal(generator_); }

  template <typename Number>
  TENSORAND_INLINE static Number MultiplyAdd(Number a, Number b, Number c) {
    return a * b + c;
  }

  TENSORAND_INLINE static double Log(double x) { return CudaLongLog(x).high; }
  TENSORAND_INLINE static Wide<T> LogOfComplement(Wide<T> p) {
    return static_cast<Wide<T>>(CudaLogOfComplement(double{p}));
  }
  TENSORAND_INLINE static double Pow(double x, double y) { return CudaPow(x, y); }

 private:
  Generator& generator_;
};

template <typename T>
TENSORAND_INLINE CardRandoms<T> RandomsOf(ThreadPhilox& engine) {
  return CardRandoms<T>(engine);
}

template <typename T, typename Generator>
TENSORAND_INLINE HostRandoms<T, Generator> RandomsOf(Generator& generator) {
  return HostRandoms<T, Generator>(generator);
}

}  // namespace tensorand::frameworks
