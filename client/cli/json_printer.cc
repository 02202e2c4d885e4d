#include "client/cli/json_printer.h"

#include <cmath>
#include <type_traits>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/output_file.h"
#include "kernels/base/errors.h"
#include "kernels/selection/layout.h"

namespace tensorand::cli {
namespace {

// A framework's stream can overflow a dtype, and JSON has no number for that.
std::string Real(double value) {
  if (std::isfinite(value)) return Shortest(value);
  return std::isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
}

template <typename T>
std::string Text(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    return absl::StrCat(+value);
  } else if constexpr (kIsFloat<T>) {
    return Real(static_cast<Wide<T>>(value));
  } else {
    return absl::StrCat("[", Real(value.real()), ", ", Real(value.imag()), "]");
  }
}

}  // namespace

// None of these names has a character that JSON would escape.
JsonPrinter::JsonPrinter(const client::TensorInfo& info, bool with_values)
    : dtype_(info.dtype),
      with_values_(with_values),
      text_(absl::StrCat(R"({"dtype": ")", Name(info.dtype), R"(", "shape": [)",
                         absl::StrJoin(info.shape, ", "), R"(], "layout": ")", Name(info.layout),
                         R"(", "device": ")", info.device, R"(", "recipe": )",
                         absl::StripSuffix(info.recipe ? info.recipe->ToJson() : "null", "\n"),
                         with_values ? R"(, "values": [)" : "")) {}

absl::Status JsonPrinter::Add(std::span<const std::byte> bytes) {
  partial_.insert(partial_.end(), bytes.begin(), bytes.end());
  VisitDType(dtype_, [&]<typename T>(T /*type*/) {
    const std::span whole(reinterpret_cast<const T*>(partial_.data()), partial_.size() / sizeof(T));
    for (const T value : whole)
      absl::StrAppend(&text_, std::exchange(separator_, ", "), Text(value));
    partial_.erase(partial_.begin(), partial_.begin() + static_cast<ptrdiff_t>(whole.size_bytes()));
  });
  return WriteFile("out", "-", std::exchange(text_, ""));
}

absl::Status JsonPrinter::Finish() {
  return WriteFile("out", "-", absl::StrCat(text_, with_values_ ? "]" : "", "}\n"));
}

}  // namespace tensorand::cli
