#include "proto/checksum.h"

#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "google/protobuf/io/coded_stream.h"
#include "kernels/base/crc32c.h"
#include "proto/translate.h"
#include "proto/translate_distribution.h"

namespace tensorand {
namespace {

class Fields {
 public:
  void Varint(uint64_t value) {
    std::array<uint8_t, 10> digits;
    const uint8_t* end =
        google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, digits.data());
    bytes_.append(reinterpret_cast<const char*>(digits.data()), end - digits.data());
  }

  void Integer(int number, uint64_t value) {
    Varint(number << 3);
    Varint(value);
  }

  void IntegerUnlessZero(int number, uint64_t value) {
    if (value != 0) Integer(number, value);
  }

  void Fixed(int number, uint64_t value) {
    Varint(number << 3 | 1);
    bytes_.append(std::bit_cast<std::array<char, 8>>(value).data(), 8);
  }

  void Real(int number, double value) { Fixed(number, std::bit_cast<uint64_t>(value)); }

  void Sizes(int number, const Shape& shape) {
    Fields sizes;
    for (const int64_t size : shape) sizes.Varint(size);
    if (!shape.empty()) Bytes(number, sizes.Take());
  }

  void Bytes(int number, std::string_view bytes) {
    Varint(number << 3 | 2);
    Varint(bytes.size());
    bytes_ += bytes;
  }

  std::string Take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// State and Recipe number these fields alike.
Fields StartOf(const State& state) {
  Fields fields;
  fields.Integer(v1::State::kFormatVersionFieldNumber, kFormatVersion);
  fields.Bytes(v1::State::kStreamFieldNumber, ToString(state.stream));
  fields.Integer(v1::State::kSeedFieldNumber, state.seed);
  fields.IntegerUnlessZero(v1::State::kOffsetFieldNumber, state.position.offset);
  if (!state.position.engine.empty())
    fields.Bytes(v1::State::kEngineFieldNumber, state.position.engine);
  return fields;
}

std::string CanonicalBytes(const Diagonal& diagonal) {
  Fields fields;
  fields.IntegerUnlessZero(v1::Diagonal::kNumFieldNumber, diagonal.num);
  fields.IntegerUnlessZero(v1::Diagonal::kStepFieldNumber, diagonal.step);
  fields.Real(v1::Diagonal::kValueFieldNumber, diagonal.value);
  return fields.Take();
}

std::string CanonicalBytes(const Operand& operand) {
  Fields fields;
  fields.Bytes(v1::Operand::kParameterFieldNumber, operand.parameter);
  fields.Sizes(v1::Operand::kShapeFieldNumber, operand.shape);
  fields.Fixed(v1::Operand::kDigestFieldNumber, operand.digest);
  return fields.Take();
}

std::string DistributionBytes(const TensorSpec& tensor) {
  Fields fields;
  ForEachWireValue(tensor, [&](const auto& field, WireValue value) {
    const double* real = std::get_if<double>(&value);
    real != nullptr ? fields.Real(field.number(), *real)
                    : fields.Integer(field.number(), std::get<int64_t>(value));
  });
  return fields.Take();
}

}  // namespace

std::string CanonicalBytes(const TensorSpec& tensor) {
  const auto& [distribution, shape, dtype, diagonal, noncontiguous, operands] = tensor;
  Fields fields;
  fields.Sizes(v1::TensorSpec::kShapeFieldNumber, shape);
  fields.Integer(v1::TensorSpec::kDtypeFieldNumber, static_cast<uint64_t>(dtype));
  if (diagonal) fields.Bytes(v1::TensorSpec::kDiagonalFieldNumber, CanonicalBytes(*diagonal));
  fields.IntegerUnlessZero(v1::TensorSpec::kNoncontiguousFieldNumber, noncontiguous);
  for (const Operand& operand : operands)
    fields.Bytes(v1::TensorSpec::kOperandsFieldNumber, CanonicalBytes(operand));
  fields.Bytes(FieldOf(distribution).number(), DistributionBytes(tensor));
  return fields.Take();
}

std::string CanonicalBytes(const State& state) { return StartOf(state).Take(); }

std::string CanonicalBytes(const Recipe& recipe) {
  const auto& [start, tensor, arithmetic, op_seeded] = recipe;  // A new member fails to compile.
  Fields fields = StartOf(start);
  fields.Bytes(v1::Recipe::kTensorFieldNumber, CanonicalBytes(tensor));
  fields.Integer(v1::Recipe::kArithmeticFieldNumber, ToProto(arithmetic));
  fields.IntegerUnlessZero(v1::Recipe::kOpSeededFieldNumber, op_seeded);
  return fields.Take();
}

uint32_t ChecksumOf(const State& state) { return Crc32c(CanonicalBytes(state)); }
uint32_t ChecksumOf(const Recipe& recipe) { return Crc32c(CanonicalBytes(recipe)); }

}  // namespace tensorand
