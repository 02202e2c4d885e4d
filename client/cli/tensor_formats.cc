#include "client/cli/tensor_formats.h"

#include <array>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"

namespace tensorand::cli {
namespace {

// In the order of DType. Empty where the format lacks the type.
using TypeCodes = std::array<std::string_view, kDTypeCount>;
constexpr TypeCodes kNumpyCodes = {"|b1", "|i1", "|u1", "<i2", "<i4", "<i8",
                                   "<f2", "",    "<f4", "<f8", "<c8", "<c16"};
constexpr TypeCodes kSafetensorsCodes = {"BOOL", "I8",   "U8",  "I16", "I32", "I64",
                                         "F16",  "BF16", "F32", "F64", "C64", ""};

std::string_view Code(const TypeCodes& codes, DType dtype) {
  return codes[static_cast<size_t>(dtype) - 1];
}

// Both formats are a little-endian length and then text, padded so that the data is aligned.
std::string Framed(std::string header, size_t length_bytes, std::string text) {
  constexpr size_t kAlignment = 64;
  text.append(-(header.size() + length_bytes + text.size() + 1) % kAlignment, ' ');
  text += '\n';
  for (size_t i = 0; i < length_bytes; ++i) header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}

absl::StatusOr<std::string> NumpyHeader(const client::TensorInfo& info) {
  const std::string_view code = Code(kNumpyCodes, info.dtype);
  if (code.empty() || info.layout == Layout::kChannelsLast) {
    return InvalidField("out", ".npy cannot hold ",
                        code.empty() ? "bfloat16; use .safetensors or" : "channels-last; use",
                        " .bin");
  }
  return Framed(
      std::string("\x93NUMPY\x01\x00", 8), sizeof(uint16_t),
      absl::StrCat("{'descr': '", code, "', 'fortran_order': ",
                   info.layout == Layout::kColumnMajor ? "True" : "False", ", 'shape': (",
                   absl::StrJoin(info.shape, ", "), info.shape.size() == 1 ? "," : "", ")}"));
}

absl::StatusOr<std::string> SafetensorsHeader(const client::TensorInfo& info) {
  const std::string_view code = Code(kSafetensorsCodes, info.dtype);
  if (code.empty() || info.layout != Layout::kRowMajor) {
    return InvalidField("out", ".safetensors cannot hold ",
                        code.empty() ? Name(info.dtype) : Name(info.layout), "; use .npy or .bin");
  }
  return Framed("", sizeof(uint64_t),
                absl::StrCat(R"({"tensor":{"dtype":")", code, R"(","shape":[)",
                             absl::StrJoin(info.shape, ","), R"(],"data_offsets":[0,)",
                             info.size_bytes, "]}}"));
}

}  // namespace

absl::StatusOr<std::string> FileHeader(std::string_view path, bool may_be_raw,
                                       const client::TensorInfo& info) {
  if (absl::EndsWithIgnoreCase(path, ".npy")) return NumpyHeader(info);
  if (absl::EndsWithIgnoreCase(path, ".safetensors")) return SafetensorsHeader(info);
  if (absl::EndsWithIgnoreCase(path, ".bin") || may_be_raw) return "";
  return InvalidField("out", Quoted(path), " does not end in .npy, .safetensors or .bin");
}

}  // namespace tensorand::cli
