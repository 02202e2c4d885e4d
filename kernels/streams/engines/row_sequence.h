#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"
#include "kernels/streams/engines/sequence.h"

namespace tensorand::frameworks {

// Stores doubles in a float dtype, and integers in any dtype that holds them.
template <typename Value>
void StoreAs(DType dtype, std::span<const Value> values, std::byte* out) {
  const auto store = [&]<typename T>(T) {
    std::ranges::transform(values, reinterpret_cast<T*>(out),
                           [](Value value) { return static_cast<T>(value); });
  };
  if (dtype == DType::kFloat32) return store(float{});
  if constexpr (std::is_integral_v<Value>) {
    if (dtype != DType::kFloat64) return VisitWidth(dtype, store);
  }
  store(double{});
}

// A tensor of float32, float64 or integers that is made a row at a time. Its cost must count one
// row as scratch space, and its check must keep a row within kLongestRow.
template <typename Engine, typename Value>
class RowSequence final : public Sequence {
 public:
  // Fills the row that begins at the tensor's position `first`.
  using Maker =
      std::function<absl::Status(Engine&, uint64_t first, std::span<Value> row, Pacer& pacer)>;

  RowSequence(DType dtype, uint64_t row_length, const Engine& engine, Maker make)
      : dtype_(dtype), length_(row_length), engine_(engine), make_(std::move(make)) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& stop) override {
    Pacer pacer(stop);
    while (count > 0) {
      if (read_ == rows_.size()) TENSORAND_RETURN_IF_ERROR(MakeRows(count, pacer));
      const size_t taken = std::min(count, rows_.size() - read_);
      if (out != nullptr) {
        StoreAs<Value>(dtype_, {&rows_[read_], taken}, out);
        out += taken * SizeOf(dtype_);
      }
      read_ += taken;
      count -= taken;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    TENSORAND_RETURN_IF_ERROR(
        ForEachTile(elements, stop, [&](size_t count) { return Next(count, nullptr, stop); }));
    return Position{.engine = engine_.Save()};
  }

  std::optional<Position> Reached() const override { return Position{.engine = engine_.Save()}; }

 private:
  // As many as have some of the next `count` elements.
  absl::Status MakeRows(size_t count, Pacer& pacer) {
    rows_.resize((count + length_ - 1) / length_ * length_);
    read_ = 0;
    for (size_t row = 0; row < rows_.size(); row += length_, made_ += length_) {
      TENSORAND_RETURN_IF_ERROR(make_(engine_, made_, {&rows_[row], length_}, pacer));
    }
    return absl::OkStatus();
  }

  DType dtype_;
  uint64_t length_;
  Engine engine_;
  Maker make_;
  std::vector<Value> rows_;
  size_t read_ = 0;
  uint64_t made_ = 0;
};

}  // namespace tensorand::frameworks
