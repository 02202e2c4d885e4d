// The element types of a tensor.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "absl/status/statusor.h"
#include "kernels/math/half.h"

namespace tensorand {

// The numbers are those of the wire's enum.
enum class DType : uint8_t {
  kBool = 1,
  kInt8,
  kUInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat8E4M3Fn,
  kFloat8E5M2,
};

enum class DTypeKind : uint8_t { kBool, kInteger, kFloat, kComplex };

// Of a float dtype, or of a complex dtype's parts.
struct FloatFormat {
  int precision = 53;          // significant bits
  int least_exponent = -1074;  // of the smallest subnormal
  double largest = 0x1.fffffffffffffp1023;

  // These take a number within the finite range, and never give -0.
  TENSORAND_INLINE double Up(double x) const { return 0 - Down(-x); }
  TENSORAND_INLINE double Down(double x) const {
    const double step = StepAt(x);
    return (precision == 53 ? x : Floor(x / step) * step) + 0.0;
  }
  TENSORAND_INLINE double Nearest(double x) const {
    const double rounder = StepAt(x) * 0x1.8p52;
    return (precision == 53 ? x : x + rounder - rounder) + 0.0;
  }

  // The spacing of the values near x, for a format that is narrower than a double.
  TENSORAND_INLINE double StepAt(double x) const {
    const int64_t exponent = (BitCast<int64_t>(x) >> 52) & 0x7FF;
    return BitCast<double>(Max<int64_t>(exponent + 1 - precision, Max(least_exponent + 1023, 1))
                           << 52);
  }
};

struct DTypeTraits {
  DType dtype;
  DTypeKind kind;
  std::array<std::string_view, 5> names;  // ours comes first
  std::string_view numpy_code;            // empty where NumPy lacks the type
  std::string_view safetensors_code;      // likewise
  FloatFormat format = {};
};

namespace internal {

template <typename T>
struct DTypeRow {
  using Element = T;
  DTypeTraits traits;
};

// All that is known of each dtype, in the enum's order.
constexpr auto DTypeRows() {
  using enum DType;
  using Kind = DTypeKind;
  constexpr FloatFormat kSingle = {24, -149, 0x1.fffffep127};
  // clang-format off
  return std::tuple{
    DTypeRow<bool>{{kBool, Kind::kBool, {"bool", "bool_"}, "|b1", "BOOL"}},
    DTypeRow<int8_t>{{kInt8, Kind::kInteger, {"int8"}, "|i1", "I8"}},
    DTypeRow<uint8_t>{{kUInt8, Kind::kInteger, {"uint8"}, "|u1", "U8"}},
    DTypeRow<int16_t>{{kInt16, Kind::kInteger, {"int16", "i16", "short"}, "<i2", "I16"}},
    DTypeRow<int32_t>{{kInt32, Kind::kInteger, {"int32", "i32"}, "<i4", "I32"}},
    DTypeRow<int64_t>{{kInt64, Kind::kInteger, {"int64", "i64", "long"}, "<i8", "I64"}},
    DTypeRow<Float16>{{kFloat16, Kind::kFloat, {"float16", "f16", "fp16", "half"}, "<f2", "F16",
                       {11, -24, 65504.0}}},
    DTypeRow<BFloat16>{{kBFloat16, Kind::kFloat, {"bfloat16", "bf16"}, "", "BF16",
                        {8, -133, 0x1.fep127}}},
    DTypeRow<float>{{kFloat32, Kind::kFloat, {"float32", "f32", "fp32", "float", "single"}, "<f4",
                     "F32", kSingle}},
    DTypeRow<double>{{kFloat64, Kind::kFloat, {"float64", "f64", "fp64", "double"}, "<f8", "F64"}},
    DTypeRow<std::complex<float>>{{kComplex64, Kind::kComplex, {"complex64", "c64", "cfloat"},
                                   "<c8", "C64", kSingle}},
    DTypeRow<std::complex<double>>{{kComplex128, Kind::kComplex, {"complex128", "c128", "cdouble"},
                                    "<c16", ""}},
    DTypeRow<uint16_t>{{kUInt16, Kind::kInteger, {"uint16", "u16"}, "<u2", "U16"}},
    DTypeRow<uint32_t>{{kUInt32, Kind::kInteger, {"uint32", "u32"}, "<u4", "U32"}},
    DTypeRow<uint64_t>{{kUInt64, Kind::kInteger, {"uint64", "u64"}, "<u8", "U64"}},
    DTypeRow<Float8E4M3Fn>{{kFloat8E4M3Fn, Kind::kFloat, {"float8_e4m3fn"}, "", "F8_E4M3",
                            {4, -9, 448.0}}},
    DTypeRow<Float8E5M2>{{kFloat8E5M2, Kind::kFloat, {"float8_e5m2"}, "", "F8_E5M2",
                          {3, -16, 57344.0}}},
  };
  // clang-format on
}

template <typename... T>
std::tuple<T...> ElementsOf(const std::tuple<DTypeRow<T>...>&);

}  // namespace internal

// The C++ type of each dtype, in the enum's order.
using ElementTypes = decltype(internal::ElementsOf(internal::DTypeRows()));
inline constexpr int kDTypeCount = std::tuple_size_v<ElementTypes>;

inline constexpr std::array<DTypeTraits, kDTypeCount> kDTypeTraits = std::apply(
    [](const auto&... rows) { return std::array{rows.traits...}; }, internal::DTypeRows());

constexpr const DTypeTraits& TraitsOf(DType dtype) {
  return kDTypeTraits[static_cast<size_t>(dtype) - 1];
}

// A new dtype joins none of these, so it is drawn only where it is asked for by name.
inline constexpr std::array kIntegerDTypes = {DType::kInt8, DType::kUInt8, DType::kInt16,
                                              DType::kInt32, DType::kInt64};
inline constexpr std::array kFloatDTypes = {DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                            DType::kFloat64};
inline constexpr std::array kComplexDTypes = {DType::kComplex64, DType::kComplex128};
inline constexpr std::array kUnsignedDTypes = {DType::kUInt16, DType::kUInt32, DType::kUInt64};
inline constexpr std::array kFloat8DTypes = {DType::kFloat8E4M3Fn, DType::kFloat8E5M2};

template <size_t... kSizes>
constexpr auto JoinDTypes(const std::array<DType, kSizes>&... lists) {
  return std::apply([](auto... dtypes) { return std::array{dtypes...}; }, std::tuple_cat(lists...));
}

inline constexpr auto kEveryIntegerDType = JoinDTypes(kIntegerDTypes, kUnsignedDTypes);
inline constexpr auto kEveryFloatDType = JoinDTypes(kFloatDTypes, kFloat8DTypes);

template <typename T>
inline constexpr bool kIsFloat = kIsNarrow<T> || std::is_floating_point_v<T>;

template <typename T, size_t kIndex = 0>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<kIndex, ElementTypes>>) {
    return static_cast<DType>(kIndex + 1);
  } else {
    return DTypeOf<T, kIndex + 1>();
  }
}

// Returns visitor(T{}) for the C++ type T of `dtype`.
template <size_t kIndex = 0, typename Visitor>
auto VisitDType(DType dtype, const Visitor& visitor) {
  if constexpr (kIndex + 1 < kDTypeCount) {
    if (static_cast<size_t>(dtype) != kIndex + 1) return VisitDType<kIndex + 1>(dtype, visitor);
  }
  return visitor(std::tuple_element_t<kIndex, ElementTypes>{});
}

// Returns visitor(T{}) for the type T of one of kFloatDTypes, or of a complex dtype's parts.
template <typename Visitor>
auto VisitFloatDType(DType dtype, const Visitor& visitor) {
  if (dtype == DType::kFloat16) return visitor(Float16{});
  if (dtype == DType::kBFloat16) return visitor(BFloat16{});
  if (dtype == DType::kFloat32 || dtype == DType::kComplex64) return visitor(float{});
  // Any other dtype would silently get a double's bytes.
  if (dtype != DType::kFloat64 && dtype != DType::kComplex128) std::abort();
  return visitor(double{});
}

constexpr bool IsFloat(DType dtype) { return TraitsOf(dtype).kind == DTypeKind::kFloat; }
constexpr bool IsFloat8(DType dtype) {
  return dtype == DType::kFloat8E4M3Fn || dtype == DType::kFloat8E5M2;
}
constexpr bool IsComplex(DType dtype) { return TraitsOf(dtype).kind == DTypeKind::kComplex; }

// The scalars in one element.
constexpr int PartsOf(DType dtype) { return IsComplex(dtype) ? 2 : 1; }

std::string_view Name(DType dtype);
int64_t SizeOf(DType dtype);

// Returns visitor(U{}) for the unsigned integer U that is as wide as a real dtype.
template <typename Visitor>
auto VisitWidth(DType dtype, const Visitor& visitor) {
  const int64_t size = SizeOf(dtype);
  if (size == 1) return visitor(uint8_t{});
  if (size == 2) return visitor(uint16_t{});
  if (size == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

// Takes our names and those of NumPy, PyTorch and Paddle, in any case: "FP16", "torch.half", "<f4".
// Refuses those on which they differ, such as "i8" and "float".
absl::StatusOr<DType> ParseDType(std::string_view text);

// The dtype holds every integer from `least` to `greatest` exactly. uint64 also holds more.
struct IntegerRange {
  int64_t least;
  int64_t greatest;
};
IntegerRange ExactIntegers(DType dtype);

// These four take a float or complex dtype and, for `x`, a number within its finite range.
double LargestFinite(DType dtype);
double NearestValue(DType dtype, double x);
double LeastValueFrom(DType dtype, double x);     // the least value >= x
double GreatestValueUpTo(DType dtype, double x);  // the greatest value <= x

// One element's bytes, padded with zeros.
using ElementBytes = std::array<std::byte, 16>;

// `value` as an element, or nothing if it is outside a float dtype's range or is not exactly a
// value of an integer dtype. A complex element gets it as its real part.
std::optional<ElementBytes> EncodeElement(DType dtype, double value);

}  // namespace tensorand
