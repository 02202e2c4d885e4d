#include "kernels/streams/torch/permutation.h"

#include <algorithm>
#include <array>
#include <limits>
#include <new>
#include <numeric>
#include <utility>

#include "kernels/streams/torch/rules.h"

namespace tensorand::frameworks {
namespace {

// From this size PyTorch shuffles inside out, with two words for each element.
constexpr uint64_t kLeastLong = std::numeric_limits<uint32_t>::max() / 20;

bool IndicesFit32Bits(uint64_t size) { return size <= std::numeric_limits<uint32_t>::max(); }

template <typename Index>
class Shuffle final : public Sequence {
 public:
  Shuffle(const TensorSpec& tensor, const TorchGenerator& generator)
      : size_(ElementCount(tensor.shape)), dtype_(tensor.dtype), generator_(generator) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& stop) override {
    if (table_ == nullptr) TENSORAND_RETURN_IF_ERROR(MakeTable(stop));
    const Index* indices = &table_[std::exchange(done_, done_ + count)];
    if (out == nullptr) return absl::OkStatus();
    const auto convert = [&]<typename T>(T) {
      std::transform(indices, indices + count, reinterpret_cast<T*>(out),
                     [](Index index) { return RoundTo<T>(index); });
    };
    IsFloat(dtype_) ? VisitFloatDType(dtype_, convert) : VisitWidth(dtype_, convert);
    return absl::OkStatus();
  }

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    const uint64_t words = elements < kLeastLong ? elements - 1 : 2 * elements;
    TENSORAND_RETURN_IF_ERROR(generator_.twister.Skip(words, stop));
    return Position{.engine = generator_.Save()};
  }

 private:
  absl::Status MakeTable(const StopToken& stop) {
    table_.reset(new (std::nothrow) Index[size_]);
    if (table_ == nullptr) {
      return FieldError(absl::StatusCode::kResourceExhausted, "shape", "no memory to shuffle ",
                        size_, " elements");
    }
    std::iota(table_.get(), table_.get() + size_, Index{0});
    const bool is_long = size_ >= kLeastLong;
    uint64_t i = 0;
    return ForEachTile(is_long ? size_ : size_ - 1, stop, [&](size_t count) {
      std::array<uint32_t, 2 * kLongestTile> words;
      generator_.Fill(words.data(), is_long ? 2 * count : count);
      for (size_t k = 0; k < count; ++k, ++i) {
        const uint64_t other = is_long ? Joined(&words[2 * k]) % (i + 1)
                                       : i + words[k] % static_cast<uint32_t>(size_ - i);
        std::swap(table_[i], table_[other]);
      }
      return absl::OkStatus();
    });
  }

  uint64_t size_;
  DType dtype_;
  TorchGenerator generator_;
  std::unique_ptr<Index[]> table_;  // NOLINT(modernize-avoid-c-arrays): allocation may fail
  uint64_t done_ = 0;
};

}  // namespace

Cost CostOfTorchPermutation(const Recipe& recipe) {
  const uint64_t size = ElementCount(recipe.tensor.shape);
  return SequentialCost(recipe, size < kLeastLong ? 1 : 2,
                        static_cast<double>(size) * (IndicesFit32Bits(size) ? 4 : 8));
}

std::unique_ptr<Sequence> OpenTorchPermutation(const TensorSpec& tensor,
                                               const TorchGenerator& generator) {
  if (IndicesFit32Bits(ElementCount(tensor.shape))) {
    return std::make_unique<Shuffle<uint32_t>>(tensor, generator);
  }
  return std::make_unique<Shuffle<uint64_t>>(tensor, generator);
}

}  // namespace tensorand::frameworks
