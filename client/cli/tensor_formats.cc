#include "client/cli/tensor_formats.h"

#include <array>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"

namespace tensorand::cli {
namespace {

// Both formats are a little-endian length and then text, padded so that the data is aligned.
std::string Framed(std::string header, size_t length_bytes, std::string text) {
  constexpr size_t kAlignment = 64;
  text.append(-(header.size() + length_bytes + text.size() + 1) % kAlignment, ' ');
  text += '\n';
  for (size_t i = 0; i < length_bytes; ++i) header += static_cast<char>(text.size() >> (8 * i));
  return header + text;
}

absl::StatusOr<std::string> NumpyHeader(const client::TensorInfo& info) {
  const std::string_view code = TraitsOf(info.dtype).numpy_code;
  if (code.empty() || info.layout == Layout::kChannelsLast) {
    return InvalidField("out", ".npy cannot hold ",
                        code.empty() ? absl::StrCat(Name(info.dtype), "; use .safetensors or")
                                     : "channels-last; use",
                        " .bin");
  }
  return Framed(
      std::string("\x93NUMPY\x01\x00", 8), sizeof(uint16_t),
      absl::StrCat("{'descr': '", code, "', 'fortran_order': ",
                   info.layout == Layout::kColumnMajor ? "True" : "False", ", 'shape': (",
                   absl::StrJoin(info.shape, ", "), info.shape.size() == 1 ? "," : "", ")}"));
}

absl::StatusOr<std::string> SafetensorsHeader(const client::TensorInfo& info) {
  const std::string_view code = TraitsOf(info.dtype).safetensors_code;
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
