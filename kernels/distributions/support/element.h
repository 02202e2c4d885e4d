// Samplers that make each element on its own, so that they can try again, and so that their
// parameters can vary by element. A distribution gives a method:
//
//   struct Method {
//     using Value = float;              // or double or int64_t; converted to the dtype afterwards
//     using Word = uint32_t;
//     static constexpr int kWords = 2;  // for each attempt; a power of two
//     TENSORAND_INLINE Method(const Arguments& arguments, const OutputType& type);
//     TENSORAND_INLINE Attempt<Value> Try(const Word* words) const;
//   };
//
// A CPU runs Try over a tile, and then again over the elements that are left, so it should not
// branch. Attempt a reads its words from the blocks of attempt a, at the same place each time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "kernels/distributions/support/parameter.h"
#include "kernels/distributions/support/sampler.h"

namespace tensorand::native {

inline constexpr size_t kMaxArguments = 4;

// One element's parameters, in their order. The end of a range of integers is inclusive here.
struct Arguments {
  std::array<uint64_t, kMaxArguments> bits;

  TENSORAND_INLINE double real(size_t i) const { return BitCast<double>(bits[i]); }
  TENSORAND_INLINE int64_t integer(size_t i) const { return static_cast<int64_t>(bits[i]); }
};

// Only a distribution's first parameters are arguments. Any that follow must be settings.
template <typename D>
inline constexpr size_t kArgumentCount =
    std::min(kMaxArguments, std::tuple_size_v<decltype(D::Parameters())>);

template <typename D>
constexpr bool EveryTensorIsAnArgument() {
  size_t i = 0;
  return std::apply(
      [&](const auto&... parameters) {
        return ((i++ < kMaxArguments || !parameters.may_be_tensor) && ...);
      },
      D::Parameters());
}

template <typename D>
Arguments ArgumentsOf(const D& distribution) {
  static_assert(EveryTensorIsAnArgument<D>(), "list the parameters that may be tensors first");
  [[maybe_unused]] const auto bits = []<typename T>(T value) -> uint64_t {
    if constexpr (std::is_same_v<T, double>) {
      return BitCast<uint64_t>(value);
    } else {
      return static_cast<uint64_t>(value) - (kIsRangeEnd<T> ? 1 : 0);
    }
  };
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return Arguments{{bits(distribution.*std::get<kIndex>(D::Parameters()).member)...}};
  }(std::make_index_sequence<kArgumentCount<D>>{});
}

// The reverse: `distribution` with one element's parameters.
template <size_t kIndex = 0, typename D>
TENSORAND_INLINE D WithArguments(D distribution, const Arguments& arguments) {
  if constexpr (kIndex == kArgumentCount<D>) {
    return distribution;
  } else {
    constexpr auto kMember = std::get<kIndex>(D::Parameters()).member;
    using T = std::remove_reference_t<decltype(distribution.*kMember)>;
    if constexpr (std::is_same_v<T, double>) {
      distribution.*kMember = arguments.real(kIndex);
    } else {
      distribution.*kMember = static_cast<T>(arguments.integer(kIndex));
      if constexpr (kIsRangeEnd<T>) ++(distribution.*kMember);
    }
    return WithArguments<kIndex + 1>(distribution, arguments);
  }
}

// A dtype's traits, in a form that a GPU can read.
struct OutputType {
  explicit OutputType(DType dtype)
      : dtype(dtype),
        parts(PartsOf(dtype)),
        scalar_size(static_cast<int>(SizeOf(dtype)) / parts),
        format(TraitsOf(dtype).format) {}

  // Calls visit(T{}) for the type T that a method's Value is stored as.
  template <typename Value, typename Visitor>
  TENSORAND_INLINE void Visit(const Visitor& visit) const {
    if constexpr (!std::is_same_v<Value, double>) {
      if (dtype == DType::kFloat16) return visit(Float16{});
      if (dtype == DType::kBFloat16) return visit(BFloat16{});
      if (dtype == DType::kFloat8E4M3Fn) return visit(Float8E4M3Fn{});
      if (dtype == DType::kFloat8E5M2) return visit(Float8E5M2{});
    }
    if constexpr (std::is_integral_v<Value>) {
      if (dtype == DType::kFloat32) return visit(float{});
      if (dtype == DType::kFloat64) return visit(double{});
      if (scalar_size == 1) return visit(uint8_t{});
      if (scalar_size == 2) return visit(uint16_t{});
      if (scalar_size == 4) return visit(uint32_t{});
    }
    visit(Value{});
  }

  DType dtype;
  int parts;
  int scalar_size;
  FloatFormat format;
};

template <typename Value>
struct Attempt {
  Value value;
  bool accepted = true;
};

// Try is only a quick test. Settle(words) has the last word on the attempts that it leaves.
template <typename M>
concept Settles = requires { &M::Settle; };

// There is no second attempt: Decide(words, bits, position) gives the value, one at a time.
template <typename M>
concept Decides = requires { &M::Decide; };

// Scalars 2j and 2j + 1 read the same words, and Try also takes which of the two is wanted.
template <typename M>
concept MakesPairs = M::kPairs;

template <typename M>
TENSORAND_INLINE auto TryAt(const M& method, const typename M::Word* words, uint64_t position) {
  if constexpr (MakesPairs<M>) {
    return method.Try(words, static_cast<typename M::Word>(position) & 1U);
  } else {
    return method.Try(words);
  }
}

// Where a scalar's words lie among the blocks of an attempt.
template <typename M>
struct WordPlace {
  static constexpr uint64_t kBytes = M::kWords * sizeof(typename M::Word);
  static constexpr uint64_t kBlocks = std::max<uint64_t>(kBytes / sizeof(PhiloxBlock), 1);
  static constexpr uint64_t kSharers = std::max<uint64_t>(sizeof(PhiloxBlock) / kBytes, 1);

  TENSORAND_INLINE explicit WordPlace(uint64_t position)
      : block((MakesPairs<M> ? position / 2 : position) / kSharers * kBlocks),
        word((MakesPairs<M> ? position / 2 : position) % kSharers * M::kWords) {}

  uint64_t block;
  uint64_t word;
};

// The two element samplers, which give each element its method.
template <typename M>
struct Fixed {
  using Method = M;
  static constexpr size_t kArguments = 0;

  M method;

  TENSORAND_INLINE const M& operator()(const Arguments& /*arguments*/) const { return method; }
};

template <typename M, size_t kCount>
struct Varying {
  using Method = M;
  static constexpr size_t kArguments = kCount;

  OutputType type;

  TENSORAND_INLINE M operator()(const Arguments& arguments) const { return M(arguments, type); }
};

template <typename S>
concept ElementSampler = requires { typename S::Method; };

// Each back end has a kernel of its own for a sampler that works on whole rows.
template <typename S>
concept RowSampler = S::kByRow;

template <typename M, typename D>
Fixed<M> FixedFor(const D& distribution, DType dtype) {
  return {M(ArgumentsOf(distribution), OutputType(dtype))};
}

template <typename M, typename D>
auto VaryingFor(const D& /*distribution*/, DType dtype) {
  return Varying<M, kArgumentCount<D>>{OutputType(dtype)};
}

template <typename M, typename D, typename Use>
absl::Status UseMethod(const D& distribution, const SampledTensor& tensor, const Use& use) {
  if (tensor.only_checks) return absl::OkStatus();
  if (tensor.varying) return use(VaryingFor<M>(distribution, tensor.dtype));
  return use(FixedFor<M>(distribution, tensor.dtype));
}

// The same with M<float> or M<double>, whichever the dtype is computed in.
template <template <typename> typename M, typename D, typename Use>
absl::Status UseMethod(const D& distribution, const SampledTensor& tensor, const Use& use) {
  if (TraitsOf(tensor.dtype).format.precision == 53) {
    return UseMethod<M<double>>(distribution, tensor, use);
  }
  return UseMethod<M<float>>(distribution, tensor, use);
}

// Where a distribution that has word samplers needs its method instead.
constexpr bool NeedsMethod(const SampledTensor& tensor) {
  return tensor.varying || IsFloat8(tensor.dtype);
}

}  // namespace tensorand::native
