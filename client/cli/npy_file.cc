#include "client/cli/npy_file.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <span>
#include <sstream>
#include <utility>

#include "absl/strings/match.h"
#include "client/cli/parse.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/dtype.h"

namespace tensorand::cli {
namespace {

// The text between `open` and the next `close`.
std::string_view Between(std::string_view header, std::string_view open, char close) {
  const size_t found = header.find(open);
  if (found == std::string_view::npos) return "?";
  header.remove_prefix(found + open.size());
  return header.substr(0, header.find(close));
}

// Where the row-major element `index` lies in a column-major array.
int64_t ColumnMajorPlace(int64_t index, const Shape& shape) {
  int64_t place = 0;
  for (size_t i = shape.size(); i-- > 0; index /= shape[i])
    place = place * shape[i] + index % shape[i];
  return place;
}

template <typename T>
absl::StatusOr<Numbers> Decode(std::string_view field, const Shape& shape, bool column_major,
                               std::string_view data) {
  if constexpr (kIsFloat<T> || std::is_integral_v<T>) {
    std::vector<std::conditional_t<kIsFloat<T>, double, int64_t>> values(data.size() / sizeof(T));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> element;
      std::memcpy(&element, &data[(column_major ? ColumnMajorPlace(i, shape) : i) * sizeof(T)],
                  sizeof element);
      values[i] = static_cast<Wide<T>>(element);  // NOLINT(bugprone-signed-char-misuse)
      if (std::is_same_v<T, uint64_t> && values[i] < 0)
        return InvalidField(field, "has a number beyond int64");
    }
    return Numbers{std::move(shape), std::move(values)};
  } else {
    return InvalidField(field, "cannot have complex numbers");
  }
}

}  // namespace

absl::StatusOr<Numbers> ReadNpy(std::string_view field, const std::string& path) {
  std::ostringstream content;
  if (!(content << std::ifstream(path, std::ios::binary).rdbuf()))
    return InvalidField(field, "cannot read ", Quoted(path));
  std::string bytes = std::move(content).str();
  const std::string_view file = bytes;
  const size_t header_end = file.find('\n', std::min(file.find("{'descr'"), file.size()));
  if (!file.starts_with("\x93NUMPY") || header_end == std::string_view::npos) {
    return InvalidField(field, Quoted(path), " is not a file from numpy.save");
  }
  const std::string_view header = file.substr(0, header_end);
  const std::string_view code = Between(header, "'descr': '", '\'');
  const bool big_endian = code.starts_with('>');
  const std::string little = big_endian ? absl::StrCat("<", code.substr(1)) : std::string(code);
  const auto* traits = std::ranges::find(kDTypeTraits, little, &DTypeTraits::numpy_code);
  if (code.empty() || traits == kDTypeTraits.end())
    return InvalidField(field, "cannot have NumPy's type ", Quoted(code));
  TENSORAND_ASSIGN_OR_RETURN(
      Shape shape,
      ParseIntegers(field, absl::StrCat("(", Between(header, "'shape': (", ')'), ")")));
  TENSORAND_RETURN_IF_ERROR(Prefixed(absl::StrCat(field, ": "), ValidateShape(shape)));
  const std::string_view data = file.substr(header_end + 1);
  if (absl::int128{ElementCount(shape)} * SizeOf(traits->dtype) != data.size()) {
    return InvalidField(field, Quoted(path), " has ", data.size(), " bytes of data, which is not ",
                        ToString(shape));
  }
  const std::span values = std::span(bytes).last(data.size());
  for (size_t i = 0; big_endian && i < values.size(); i += SizeOf(traits->dtype)) {
    std::ranges::reverse(values.subspan(i, SizeOf(traits->dtype)));
  }
  return VisitDType(traits->dtype, [&]<typename T>(T) {
    return Decode<T>(field, shape, absl::StrContains(header, "'fortran_order': True"), data);
  });
}

}  // namespace tensorand::cli
