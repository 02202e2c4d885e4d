#include "client/cli/preview.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "kernels/base/crc32c.h"
#include "kernels/selection/layout.h"
#include "tensorand/v1/tensor.pb.h"

namespace tensorand::cli {
namespace {

constexpr int64_t kGap = -1;

std::vector<int64_t> Ends(int64_t size) {
  constexpr int64_t kAllUpTo = 10;
  if (size > kAllUpTo) return {0, 1, 2, kGap, size - 3, size - 2, size - 1};
  std::vector<int64_t> all;
  for (int64_t i = 0; i < size; ++i) all.push_back(i);
  return all;
}

template <typename T>
std::complex<double> Widened(T value) {
  if constexpr (kIsNarrow<T>) {
    return static_cast<float>(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}

template <typename T>
std::string Text(T value) {
  if constexpr (std::is_integral_v<T>) {
    return absl::StrCat(+value);
  } else if constexpr (kIsFloat<T>) {
    return absl::StrFormat("%.6g", Widened(value).real());
  } else {
    return absl::StrFormat("%.4g%+.4gi", value.real(), value.imag());
  }
}

std::string Aligned(const std::vector<std::vector<std::string>>& table) {
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&text, "  %*s", widths[i], row[i]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

Preview::Preview(client::TensorInfo info) : info_(std::move(info)) {
  if (info_.size_bytes == 0) return;
  const int64_t width = info_.shape.empty() ? 1 : info_.shape.back();
  rows_ = Ends(ElementCount(info_.shape) / width);
  columns_ = Ends(width);
  for (const int64_t row : rows_) {
    for (const int64_t column : columns_) {
      if (row != kGap && column != kGap) shown_[PlaceOf(row, column)];
    }
  }
}

Shape Preview::IndicesOf(int64_t row) const {
  Shape indices(std::max<size_t>(info_.shape.size(), 1) - 1);
  for (size_t i = indices.size(); i-- > 0; row /= info_.shape[i]) indices[i] = row % info_.shape[i];
  return indices;
}

int64_t Preview::PlaceOf(int64_t row, int64_t column) const {
  Shape indices = IndicesOf(row);
  indices.push_back(column);
  int64_t place = 0;
  const std::vector<size_t> order = MemoryOrder(info_.layout, info_.shape.size()).value();
  for (const size_t i : order) place = place * info_.shape[i] + indices[i];
  return place;
}

void Preview::Add(std::span<const std::byte> bytes) {
  partial_.insert(partial_.end(), bytes.begin(), bytes.end());
  const int64_t whole = std::ssize(partial_) / SizeOf(info_.dtype) * SizeOf(info_.dtype);
  if (whole > 0) AddElements(std::span(partial_).first(whole));
  partial_.erase(partial_.begin(), partial_.begin() + whole);
}

void Preview::AddElements(std::span<const std::byte> bytes) {
  VisitDType(info_.dtype, [&]<typename T>(T /*type*/) {
    const std::span elements(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
    const int64_t end = elements_ + std::ssize(elements);
    for (auto at = shown_.lower_bound(elements_); at != shown_.lower_bound(end); ++at) {
      at->second = Text(elements[at->first - elements_]);
    }
    elements_ = end;
    std::vector<double> values;
    values.reserve(elements.size());
    for (const T element : elements) {
      values.push_back(Widened(element).real());
      if (IsComplex(info_.dtype)) values.push_back(Widened(element).imag());
    }
    Summarise(values);
  });
}

// Merges the piece's own moments, which is stable however large the mean is.
void Preview::Summarise(const std::vector<double>& values) {
  const auto [least, greatest] = std::ranges::minmax(values);
  least_ = std::min(least_, least);
  greatest_ = std::max(greatest_, greatest);
  const auto size = static_cast<long double>(values.size());
  long double sum = 0;
  for (const double value : values) sum += value;
  const long double mean = sum / size;
  for (const double value : values) squares_ += (value - mean) * (value - mean);
  const auto before = static_cast<long double>(count_);
  count_ += std::ssize(values);
  squares_ += (mean - mean_) * (mean - mean_) * before * size / (before + size);
  mean_ += (mean - mean_) * size / (before + size);
}

std::string Preview::Render() const {
  std::string text = absl::StrCat(Name(info_.dtype), " ", ToString(info_.shape));
  if (const auto& recipe = info_.recipe) {
    absl::StrAppend(&text, " from ", recipe->stream(), ", seed ", recipe->seed());
    // A sequential stream has no offset, and its engine is too long to show.
    const std::string& engine = recipe->message().engine();
    text += engine.empty() ? absl::StrCat(", offset ", recipe->offset())
                           : absl::StrFormat(", state %08x", Crc32c(engine));
  }
  absl::StrAppend(&text, ", on ", info_.device, "\n");
  std::vector<std::vector<std::string>> table;
  for (const int64_t row : rows_) {
    std::vector<std::string>& cells = table.emplace_back();
    if (info_.shape.size() > 1) cells.push_back(row == kGap ? "" : ToString(IndicesOf(row)));
    for (const int64_t column : columns_) {
      cells.push_back(row == kGap || column == kGap ? "..." : shown_.at(PlaceOf(row, column)));
    }
  }
  text += Aligned(table);
  if (count_ > 1) {
    absl::StrAppendFormat(&text, "min %.6g, max %.6g, mean %.6g, std %.6g\n", least_, greatest_,
                          mean_, std::sqrt(squares_ / static_cast<long double>(count_)));
  }
  return text;
}

}  // namespace tensorand::cli
