#include "kernels/streams/torch/calls.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numbers>

#include "kernels/streams/engines/cuda_functions.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/engines/samplers.h"
#include "kernels/streams/torch/normal_call.h"
#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

template <typename T>
struct UniformSampler {
  using Value = T;
  static constexpr int kWords = kWordsOf<Wide<T>>;

  Interval<T> interval;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = interval(TorchFraction<Wide<T>>(words));
  }
};

template <typename Bits>
struct BernoulliSampler {
  using Value = Bits;
  static constexpr int kWords = 2;

  double p;
  Bits one;  // in the output's dtype

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = TorchFraction<double>(words) < p ? one : Bits{};
  }
};

template <typename T>
struct ExponentialSampler {
  using Value = T;
  static constexpr int kWords = 2;

  double mean;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = RoundTo<T>(mean * (0 - Log(1 - TorchFraction<double>(words))));
  }
};

template <typename T>
struct CauchySampler {
  using Value = T;
  static constexpr int kWords = 2;

  Cauchy cauchy;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    const double angle = std::numbers::pi * (TorchFraction<double>(words) - 0.5);
    out[0] = RoundTo<T>(Fma(cauchy.scale, CudaTan(angle), cauchy.loc));
  }
};

// Integers go by width alone, as unsigned, and overflow as x86's conversions do.
template <typename T>
struct GeometricSampler {
  using Value = T;
  static constexpr int kWords = 2;

  double log_of_failure;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    const double u = TorchFraction<double>(words);
    const double trials = u == 0 ? std::numeric_limits<double>::infinity()
                                 : -Floor(-(CudaLongLog(u).high / log_of_failure));
    if constexpr (std::is_integral_v<T>) {
      out[0] = static_cast<T>(static_cast<uint64_t>(Min(trials, sizeof(T) == 8 ? 0x1p63 : 0x1p31)));
    } else {
      out[0] = RoundTo<T>(trials);
    }
  }
};

template <typename T>
struct SlopeSampler {
  using Value = T;
  static constexpr int kWords = 2;

  double low;
  double high;

  TENSORAND_INLINE void operator()(const uint32_t* words, Value* out) const {
    out[0] = RoundTo<T>(TorchFraction<double>(words) * (high - low) + low);
  }
};

}  // namespace

TorchCall MakeTorchCall(const Uniform& uniform, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    const auto low = static_cast<Wide<T>>(uniform.low);
    const auto high = static_cast<Wide<T>>(uniform.high);
    const Interval<T> interval{.low = low, .width = high - low, .wrapped_value = Rounded<T>(high)};
    return CallOf<TorchGenerator>(UniformSampler<T>{interval}, PartsOf(dtype));
  });
}

TorchCall MakeTorchCall(const RandInt& randint, DType dtype) {
  return VisitTorchRandInt(randint, dtype,
                           [](const auto& sampler) { return CallOf<TorchGenerator>(sampler); });
}

TorchCall MakeTorchCall(const Normal& normal, DType dtype, bool noncontiguous) {
  return VisitFloatDType(dtype, [&]<typename T>(T) -> TorchCall {
    return NormalCall<T>{normal.mean, TorchScalarStd(normal, dtype),
                         static_cast<size_t>(PartsOf(dtype)), noncontiguous};
  });
}

TorchCall MakeTorchCall(const Bernoulli& bernoulli, DType dtype) {
  const ElementBytes one = EncodeElement(dtype, 1).value_or(ElementBytes{});
  return VisitWidth(dtype, [&]<typename Bits>(Bits one_bits) {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    return CallOf<TorchGenerator>(BernoulliSampler<Bits>{bernoulli.p, one_bits});
  });
}

TorchCall MakeTorchCall(const Exponential& exponential, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    return CallOf<TorchGenerator>(ExponentialSampler<T>{1 / exponential.rate});
  });
}

TorchCall MakeTorchCall(const Cauchy& cauchy, DType dtype) {
  return VisitFloatDType(
      dtype, [&]<typename T>(T) { return CallOf<TorchGenerator>(CauchySampler<T>{cauchy}); });
}

TorchCall MakeTorchCall(const Geometric& geometric, DType dtype) {
  const auto make = [&]<typename T>(T) {
    return CallOf<TorchGenerator>(GeometricSampler<T>{CudaLogOfComplement(geometric.p)});
  };
  return IsFloat(dtype) ? VisitFloatDType(dtype, make) : VisitWidth(dtype, make);
}

TorchCall MakeTorchCall(const Slope& slope, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    return CallOf<TorchGenerator>(
        SlopeSampler<T>{static_cast<Wide<T>>(slope.low), static_cast<Wide<T>>(slope.high)});
  });
}

TorchCall MakeTorchCall(const Dropout& dropout, DType dtype) {
  return MakeTorchCall(dropout.Kept(), dtype);
}

TorchCall MakeTorchCall(const Threshold& /*threshold*/, DType dtype) {
  return MakeTorchCall(Uniform{}, dtype);
}

TorchCall MakeTorchCall(const RawBits& /*bits*/, DType /*dtype*/) {
  return CallOf<TorchGenerator>(ModuloSampler<uint32_t, uint32_t>(0, 0));
}

int TorchWordsPerElement(DType dtype) { return std::max(1, static_cast<int>(SizeOf(dtype)) / 4); }

}  // namespace tensorand::frameworks
