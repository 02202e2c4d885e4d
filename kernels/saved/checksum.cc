#include "kernels/saved/checksum.h"

#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "kernels/base/crc32c.h"
#include "kernels/saved/parameters.h"

namespace tensorand {
namespace {

class Fields {
 public:
  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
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

// The numbers below are those of the fields in tensor.proto, which never change.

// State and Recipe number these alike.
Fields StartOf(const State& state) {
  Fields fields;
  fields.Integer(1, kFormatVersion);
  fields.Bytes(2, ToString(state.stream));
  fields.Integer(3, state.seed);
  fields.IntegerUnlessZero(4, state.position.offset);
  if (!state.position.engine.empty()) fields.Bytes(5, state.position.engine);
  return fields;
}

std::string CanonicalBytes(const Diagonal& diagonal) {
  Fields fields;
  fields.IntegerUnlessZero(1, diagonal.num);
  fields.IntegerUnlessZero(2, diagonal.step);
  fields.Real(3, diagonal.value);
  return fields.Take();
}

std::string CanonicalBytes(const Operand& operand) {
  Fields fields;
  fields.Bytes(1, operand.parameter);
  fields.Sizes(2, operand.shape);
  fields.Fixed(3, operand.digest);
  return fields.Take();
}

std::string DistributionBytes(const TensorSpec& tensor) {
  Fields fields;
  ForEachSavedParameter(tensor, [&](const SavedParameter& parameter) {
    const auto write = [&]<typename T>(T value) {
      if constexpr (std::is_same_v<T, double>) {
        fields.Real(parameter.number, value);
      } else {
        fields.Integer(parameter.number, value);
      }
    };
    std::visit(write, parameter.value);
  });
  return fields.Take();
}

}  // namespace

std::string CanonicalBytes(const TensorSpec& tensor) {
  const auto& [distribution, shape, dtype, diagonal, noncontiguous, operands] = tensor;
  Fields fields;
  fields.Sizes(1, shape);
  fields.Integer(2, static_cast<uint64_t>(dtype));
  if (diagonal) fields.Bytes(3, CanonicalBytes(*diagonal));
  fields.IntegerUnlessZero(4, noncontiguous);
  for (const Operand& operand : operands) fields.Bytes(5, CanonicalBytes(operand));
  fields.Bytes(FieldNumberOf(distribution), DistributionBytes(tensor));
  return fields.Take();
}

std::string CanonicalBytes(const State& state) { return StartOf(state).Take(); }

std::string CanonicalBytes(const Recipe& recipe) {
  const auto& [start, tensor, arithmetic, op_seeded] = recipe;  // A new member fails to compile.
  Fields fields = StartOf(start);
  fields.Bytes(6, CanonicalBytes(tensor));
  fields.Integer(7, SavedNumber(arithmetic));
  fields.IntegerUnlessZero(8, op_seeded);
  return fields.Take();
}

uint32_t ChecksumOf(const State& state) { return Crc32c(CanonicalBytes(state)); }
uint32_t ChecksumOf(const Recipe& recipe) { return Crc32c(CanonicalBytes(recipe)); }

absl::Status Damaged(std::string_view field) {
  return InvalidField("checksum", "the ", field,
                      " is damaged; if it was edited on purpose, remove its checksum");
}

}  // namespace tensorand
