// What the CPU's kernels share that read a parameter by rows, or in a way of their own.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "hwy/base.h"
#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"
#include "kernels/streams/native/choose_sampler.h"
#include "kernels/streams/native/element_tile.h"
#include "kernels/streams/native/weights.h"

namespace tensorand::native {

class OperandKernel : public Kernel {
 public:
  explicit OperandKernel(const Recipe& recipe)
      : tensor_(recipe.tensor),
        bits_(BitsOf(recipe)),
        type_(tensor_.dtype),
        maps_(ArgumentMaps::Of(tensor_).value()),
        length_(RowLength(tensor_)),
        width_(LastSize(tensor_.shape)) {}

 protected:
  const double* Weights() {
    std::call_once(prepared_, [&] { weights_ = PreparedWeights(tensor_); });
    return weights_.data();
  }

  const TensorSpec tensor_;
  const DrawBits bits_;
  const OutputType type_;
  const ArgumentMaps maps_;
  const uint64_t length_;  // of a row of the parameter
  const uint64_t width_;   // of a row of the tensor

 private:
  std::once_flag prepared_;
  std::vector<double> weights_;
};

// Makes whole rows, a few at a time, and keeps the parts of them that are wanted.
template <typename Value>
class WholeRowKernel : public OperandKernel {
 public:
  // `at_once` is in numbers of the parameter.
  WholeRowKernel(const Recipe& recipe, uint64_t at_once)
      : OperandKernel(recipe), at_once_(at_once) {}

  // A long row is left to one thread, so that its scratch memory is needed once.
  int64_t grain() const final {
    constexpr uint64_t kWork = 1U << 16;
    return length_ > 4 * kWork
               ? kSequential
               : static_cast<int64_t>(
                     std::max<uint64_t>(kWork / std::max<uint64_t>(length_, 1), 1) * width_);
  }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) final {
    const uint64_t most_rows =
        std::clamp<uint64_t>(at_once_ / length_, 1, runs.length / width_ + 2);
    Rows rows{std::vector<Value>(most_rows * width_)};
    uint64_t made_from = 0;
    uint64_t made_to = 0;
    Pacer pacer(context.stop);
    for (uint64_t run = 0; run < runs.count; ++run) {
      uint64_t start = runs.Start(run);
      for (const uint64_t end = start + runs.length; start < end;) {
        if (start < made_from || start >= made_to) {
          const uint64_t first = start / width_;
          const uint64_t count = std::min(most_rows, (end - 1) / width_ + 1 - first);
          TENSORAND_RETURN_IF_ERROR(pacer.Step(count * length_));
          TENSORAND_RETURN_IF_ERROR(Make(first, count, rows, context.stop));
          made_from = first * width_;
          made_to = made_from + count * width_;
        }
        const uint64_t taken = std::min(end, made_to) - start;
        Store(&rows.values[start - made_from], taken, type_, out);
        out += taken * type_.scalar_size;
        start += taken;
      }
    }
    return absl::OkStatus();
  }

 protected:
  struct Rows {
    std::vector<Value> values;
    std::vector<hwy::uint128_t> scratch;  // one for each number of the parameter's rows
  };

  virtual absl::Status Make(uint64_t first, uint64_t count, Rows& rows, const StopToken& stop) = 0;

 private:
  uint64_t at_once_;
};

}  // namespace tensorand::native
