#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"
#include "kernels/streams/engines/sequence.h"

namespace tensorand::frameworks {

// A permutation that is made whole before any of it is read.
template <typename Index>
class TableSequence : public Sequence {
 public:
  explicit TableSequence(const TensorSpec& tensor)
      : size_(ElementCount(tensor.shape)), dtype_(tensor.dtype) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& stop) final {
    if (table_ == nullptr) {
      TENSORAND_ASSIGN_OR_RETURN(table_, Allocate<Index>());
      TENSORAND_RETURN_IF_ERROR(PacedLoop(
          size_, stop, [table = table_.get()](uint64_t i) { table[i] = static_cast<Index>(i); }));
      TENSORAND_RETURN_IF_ERROR(Shuffle({table_.get(), size_}, stop));
    }
    const Index* indices = &table_[std::exchange(done_, done_ + count)];
    if (out == nullptr) return absl::OkStatus();
    const auto convert = [&]<typename T>(T) {
      std::transform(indices, indices + count, reinterpret_cast<T*>(out),
                     [](Index index) { return RoundTo<T>(index); });
    };
    IsFloat(dtype_) ? VisitFloatDType(dtype_, convert) : VisitWidth(dtype_, convert);
    return absl::OkStatus();
  }

 protected:
  // NOLINTBEGIN(modernize-avoid-c-arrays): allocation may fail
  template <typename T>
  using Memory = std::unique_ptr<T[]>;

  // One T for each element.
  template <typename T>
  absl::StatusOr<Memory<T>> Allocate() const {
    if (Memory<T> memory{new (std::nothrow) T[size_]}) return memory;
    return FieldError(absl::StatusCode::kResourceExhausted, "shape", "no memory to shuffle ", size_,
                      " elements");
  }
  // NOLINTEND(modernize-avoid-c-arrays)

  // `table` begins in order.
  virtual absl::Status Shuffle(std::span<Index> table, const StopToken& stop) = 0;

 private:
  uint64_t size_;
  DType dtype_;
  Memory<Index> table_;
  uint64_t done_ = 0;
};

}  // namespace tensorand::frameworks
