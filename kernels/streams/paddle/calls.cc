#include "kernels/streams/paddle/calls.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/selection/operand_map.h"
#include "kernels/streams/engines/glibc_math.h"
#include "kernels/streams/engines/library_math.h"
#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/paddle/fractions.h"
#include "kernels/streams/paddle/rules.h"
#include "kernels/streams/paddle/truncated_normal.h"

namespace tensorand::frameworks {
namespace {

template <typename T>
struct UniformSampler {
  using Value = T;
  static constexpr int kWords = 1;

  Wide<T> low;
  Wide<T> width;

  TENSORAND_INLINE void operator()(const uint64_t* words, Value* out) const {
    out[0] = RoundTo<T>(PaddleFraction<Wide<T>>(words[0]) * width + low);
  }
};

struct ExponentialSampler {
  using Value = float;
  static constexpr int kWords = 1;

  float minus_mean;

  TENSORAND_INLINE void operator()(const uint64_t* words, Value* out) const {
    out[0] = minus_mean * GlibcLog(1 - PaddleFraction<float>(words[0]));
  }
};

// Flags are 0 or 1.
void WriteFlags(const uint8_t* flags, size_t count, DType dtype, std::byte* out) {
  const ElementBytes one = EncodeElement(dtype, 1).value_or(ElementBytes{});
  VisitWidth(dtype, [&]<typename Bits>(Bits one_bits) {
    std::memcpy(&one_bits, one.data(), sizeof one_bits);
    std::transform(flags, flags + count, reinterpret_cast<Bits*>(out),
                   [one_bits](uint8_t flag) { return static_cast<Bits>(-Bits{flag} & one_bits); });
  });
}

// A mask is 1 where a fraction is below `p`, which may be a tensor; or else where it is not.
template <typename Real>
struct MaskCall {
  ArgumentMaps p;
  DType dtype;
  bool inverted;
  uint64_t done = 0;

  void operator()(Twister64& engine, size_t count, std::byte* out) {
    const uint64_t first = std::exchange(done, done + count);
    if (out == nullptr) return engine.Skip(count);
    alignas(64) std::array<Real, kLongestTile> fractions;
    alignas(64) std::array<Real, kLongestTile> bounds;
    alignas(64) std::array<uint8_t, kLongestTile> flags;
    DrawFractions(engine, count, fractions.data());
    Read(first, std::span(bounds).first(count));
    for (size_t i = 0; i < count; ++i) flags[i] = (fractions[i] < bounds[i]) != inverted;
    WriteFlags(flags.data(), count, dtype, out);
  }

  void Read(uint64_t position, std::span<Real> bounds) const {
    const OperandMap& map = p.maps[0];
    const auto real = [](uint64_t bits) { return static_cast<Real>(BitCast<double>(bits)); };
    if (map.numbers == nullptr) {
      std::ranges::fill(bounds, real(p.scalars.bits[0]));
      return;
    }
    for (size_t i = 0; i < bounds.size();) {
      const auto [first, step, count] = map.At(position + i);
      const size_t taken = std::min<uint64_t>(count, bounds.size() - i);
      for (size_t k = 0; k < taken; ++k) bounds[i + k] = real(map.numbers[first + k * step]);
      i += taken;
    }
  }
};

// The rejecting samplers below draw only as many words as are still needed if none is rejected, so
// the engine never runs ahead of Paddle's.

// Lemire's method: the top half of word * range, unless the bottom half would bias it.
template <typename T>
struct RandIntCall {
  int64_t low;
  uint64_t range;  // below 2^32
  uint64_t threshold = (0 - range) % range;

  void operator()(Twister64& engine, size_t count, std::byte* out) const {
    alignas(64) std::array<uint64_t, kLongestTile> buffer;
    uint64_t* words = buffer.data();
    const auto biased = [this](uint64_t word) { return word * range < threshold; };
    for (size_t kept = 0; kept < count;) {
      engine.Fill(words + kept, count - kept);
      kept = std::remove_if(words + kept, words + count, biased) - words;
    }
    if (out == nullptr) return;
    VectorLoop(count, [words, values = reinterpret_cast<T*>(out), low = low,
                       range = static_cast<uint32_t>(range)](size_t i) {
      const uint64_t carry = ((words[i] & 0xFFFFFFFFU) * range) >> 32;
      values[i] =
          static_cast<T>(low + static_cast<int64_t>(((words[i] >> 32) * range + carry) >> 32));
    });
  }
};

// Marsaglia's polar method. The spare value of an odd count is lost.
template <typename T>
struct NormalCall {
  using Real = Wide<T>;
  static constexpr size_t kPairs = kTile / 2;
  using Plane = std::array<Real, kPairs>;

  Real mean;
  Real std;
  size_t parts;

  void operator()(Twister64& engine, size_t count, std::byte* out) const {
    count *= parts;
    for (size_t done = 0; done < count; done += kTile) {
      const size_t taken = std::min(kTile, count - done);
      const size_t pairs = (taken + 1) / 2;
      alignas(64) Plane xs;
      alignas(64) Plane ys;
      DrawPointsInDisc(engine, pairs, xs, ys);
      if (out == nullptr) continue;
      alignas(64) std::array<T, kTile> values;
      VectorLoop(pairs, [&xs, &ys, &values, mean = mean, std = std](size_t i) {
        const Real square = xs[i] * xs[i] + ys[i] * ys[i];
        const Real scale = Sqrt(-2 * Logarithm(square) / square);
        values[2 * i] = RoundTo<T>(ys[i] * scale * std + mean);
        values[2 * i + 1] = RoundTo<T>(xs[i] * scale * std + mean);
      });
      std::memcpy(out + done * sizeof(T), values.data(), taken * sizeof(T));
    }
  }

  TENSORAND_INLINE static float Logarithm(float x) { return GlibcLog(x); }
  TENSORAND_INLINE static double Logarithm(double x) { return Log(x); }

  static void DrawPointsInDisc(Twister64& engine, size_t pairs, Plane& xs, Plane& ys) {
    alignas(64) std::array<uint64_t, 2 * kPairs> words;
    alignas(64) std::array<Real, 2 * kPairs> points;
    for (size_t kept = 0; kept < pairs;) {
      const size_t tried = pairs - kept;
      engine.Fill(words.data(), 2 * tried);
      VectorLoop(2 * tried, [&](size_t i) { points[i] = 2 * PaddleFraction<Real>(words[i]) - 1; });
      for (size_t i = 0; i < tried; ++i) {
        const Real x = xs[kept] = points[2 * i];
        const Real y = ys[kept] = points[2 * i + 1];
        const Real square = x * x + y * y;
        kept += static_cast<size_t>(square <= 1) & static_cast<size_t>(square > 0);
      }
    }
  }
};

}  // namespace

PaddleCall MakePaddleCall(const Uniform& uniform, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) {
    const Wide<T> low = Rounded<float>(uniform.low);
    return CallOf<Twister64>(UniformSampler<T>{low, Rounded<float>(uniform.high) - low});
  });
}

PaddleCall MakePaddleCall(const RandInt& randint, DType dtype) {
  if (dtype == DType::kInt32) return RandIntCall<int32_t>{randint.low, RangeOf(randint)};
  return RandIntCall<int64_t>{randint.low, RangeOf(randint)};
}

PaddleCall MakePaddleCall(const Normal& normal, DType dtype) {
  return VisitFloatDType(dtype, [&]<typename T>(T) -> PaddleCall {
    return NormalCall<T>{Rounded<float>(normal.mean), PaddleScalarStd(normal, dtype),
                         static_cast<size_t>(PartsOf(dtype))};
  });
}

PaddleCall MakePaddleCall(const TruncatedNormal& normal, DType dtype) {
  if (dtype == DType::kFloat64) {
    return CallOf<Twister64>(PaddleCpuTruncatedNormal<double>(normal));
  }
  const PaddleCall in_float = CallOf<Twister64>(PaddleCpuTruncatedNormal<float>(normal));
  if (dtype == DType::kFloat32) return in_float;
  return [in_float](Twister64& engine, size_t count, std::byte* out) {
    if (out == nullptr) return engine.Skip(count);
    std::array<float, kLongestTile> wide;
    in_float(engine, count, reinterpret_cast<std::byte*>(wide.data()));
    std::transform(wide.begin(), wide.begin() + count, reinterpret_cast<BFloat16*>(out),
                   RoundTo<BFloat16, float>);
  };
}

PaddleCall MakePaddleCall(const Exponential& exponential, DType dtype) {
  const float rate = Rounded<float>(exponential.rate);
  if (dtype == DType::kFloat32) return CallOf<Twister64>(ExponentialSampler{-1 / rate});
  return [minus_mean = -1.0 / rate](Twister64& engine, size_t count, std::byte* out) {
    if (out == nullptr) return engine.Skip(count);
    const std::span values(reinterpret_cast<double*>(out), count);
    DrawFractions(engine, count, values.data());
    for (double& value : values) value = 1 - value;
    glibc::Logs(values);
    for (double& value : values) value *= minus_mean;
  };
}

PaddleCall MakePaddleCall(const Dropout& dropout, DType dtype) {
  if (Rounded<float>(dropout.p) < 1) {
    return MaskCall<float>{{native::ArgumentsOf(dropout)}, dtype, /*inverted=*/true};
  }
  return [dtype](Twister64& /*engine*/, size_t count, std::byte* out) {
    if (out != nullptr) std::memset(out, 0, count * SizeOf(dtype));
  };
}

std::unique_ptr<Sequence> OpenPaddleBernoulli(const TensorSpec& tensor, const Twister64& engine) {
  const ArgumentMaps p = ArgumentMaps::Of(tensor).value();
  if (tensor.dtype == DType::kFloat64) {
    return SequenceOf<Twister64>(engine, MaskCall<double>{p, tensor.dtype, /*inverted=*/false});
  }
  return SequenceOf<Twister64>(engine, MaskCall<float>{p, tensor.dtype, /*inverted=*/false});
}

}  // namespace tensorand::frameworks
