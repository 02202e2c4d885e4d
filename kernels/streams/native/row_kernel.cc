#include "kernels/streams/native/row_kernel.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/base/errors.h"
#include "kernels/streams/native/choose_sampler.h"
#include "kernels/streams/native/element_attempts.h"
#include "kernels/streams/native/weights.h"

namespace tensorand::native {
namespace {

constexpr size_t kTile = ElementTile::kSize;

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
  using OperandKernel::OperandKernel;

  // A long row is left to one thread, so that its scratch memory is needed once.
  int64_t grain() const final {
    constexpr uint64_t kWork = 1U << 16;
    return length_ > 4 * kWork
               ? kSequential
               : static_cast<int64_t>(
                     std::max<uint64_t>(kWork / std::max<uint64_t>(length_, 1), 1) * width_);
  }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) final {
    const uint64_t most_rows = std::max<uint64_t>(kTile / length_, 1);
    Rows rows{std::vector<Value>(most_rows * width_)};
    uint64_t made_from = 0;
    uint64_t made_to = 0;
    uint64_t unchecked = 0;
    for (uint64_t run = 0; run < runs.count; ++run) {
      uint64_t start = runs.Start(run);
      for (const uint64_t end = start + runs.length; start < end;) {
        if (start < made_from || start >= made_to) {
          const uint64_t first = start / width_;
          const uint64_t count = std::min(most_rows, (end - 1) / width_ + 1 - first);
          unchecked += count * length_;
          if (unchecked > (1U << 18)) {
            TENSORAND_RETURN_IF_ERROR(context.stop.Check());
            unchecked = 0;
          }
          Make(first, count, rows);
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

  virtual void Make(uint64_t first, uint64_t count, Rows& rows) = 0;
};

template <typename Real>
class DirichletKernel final : public WholeRowKernel<Real> {
 public:
  DirichletKernel(const DirichletSampler<Real>& sampler, const Recipe& recipe)
      : WholeRowKernel<Real>(recipe), sampler_(sampler) {}

 private:
  void Make(uint64_t first, uint64_t count, typename WholeRowKernel<Real>::Rows& rows) override {
    const size_t length = this->length_;
    const size_t total = count * length;
    rows.scratch.resize(rows.values.size());
    auto* sizes = reinterpret_cast<double*>(rows.scratch.data());
    double* others = sizes + total;  // the exponents, and then the sums
    TileAttempts attempts(sampler_.shares, this->bits_);
    size_t done = 0;
    ForEachTile(
        Runs::Single(first * length, total), {this->maps_, 1}, [&](const ElementTile& tile) {
          VectorLoop(tile.count, [shares = attempts.Sample(tile), sizes, others, done](size_t i) {
            sizes[done + i] = shares[i].size;
            others[done + i] = shares[i].exponent;
          });
          done += tile.count;
        });
    if (HasExponents()) {
      for (double* row = others; row < others + total; row += length) {
        const double greatest = *std::max_element(row, row + length);
        for (size_t i = 0; i < length; ++i) row[i] -= greatest;
      }
      VectorLoop(total, [=](size_t i) { sizes[i] = Share{sizes[i], others[i]}.Beside(0); });
    }
    for (size_t start = 0; start < total; start += length) {
      double sum = 0;
      for (size_t i = 0; i < length; ++i) sum += sizes[start + i];
      std::fill_n(others + start, length, sum);
    }
    VectorLoop(total, [=, to = rows.values.data()](size_t i) {
      to[i] = static_cast<Real>(Share::Of(sizes[i], others[i]));
    });
  }

  // They are all zero unless a concentration is below 1.
  bool HasExponents() const {
    const std::vector<Operand>& operands = this->tensor_.operands;
    return BitCast<double>(operands.empty() ? this->maps_.scalars.bits[0]
                                            : operands.front().values->least) < 1;
  }

  DirichletSampler<Real> sampler_;
};

class RaceKernel final : public WholeRowKernel<int64_t> {
 public:
  using WholeRowKernel::WholeRowKernel;

 private:
  void Make(uint64_t first, uint64_t count, Rows& rows) override {
    const double* all_weights = Weights();
    rows.scratch.resize(length_);
    for (uint64_t row = 0; row < count; ++row) {
      const double* weights = all_weights + maps_.maps[0].At((first + row) * width_).first;
      hwy::uint128_t* entries = rows.scratch.data();
      size_t done = 0;
      ForEachTile(Runs::Single((first + row) * length_, length_), {maps_, 0},
                  [&](const ElementTile& tile) {
                    alignas(64) std::array<uint64_t, kTile + 32> room;
                    const auto* words = reinterpret_cast<const uint64_t*>(
                        ReadWords(bits_, 0, tile, sizeof(uint64_t), false,
                                  reinterpret_cast<std::byte*>(room.data())));
                    VectorLoop(tile.count, [=](size_t i) {
                      entries[done + i].lo = done + i;
                      entries[done + i].hi = CategoricalSampler::Key(words[i], weights[done + i]);
                    });
                    done += tile.count;
                  });
      if (width_ < length_) hwy::VQSelect(entries, length_, width_, hwy::SortAscending());
      hwy::VQSort(entries, width_, hwy::SortAscending());
      for (size_t i = 0; i < width_; ++i)
        rows.values[row * width_ + i] = static_cast<int64_t>(entries[i].lo);
    }
  }
};

// With replacement. It halves the intervals of a whole tile at a time.
class SearchKernel final : public OperandKernel {
 public:
  using OperandKernel::OperandKernel;

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& /*context*/) override {
    const double* sums = Weights();
    ForEachTile(
        runs, {.maps = maps_, .arguments = 1, .places = true}, [&](const ElementTile& tile) {
          alignas(64) std::array<uint64_t, kTile + 32> room;
          alignas(64) std::array<double, kTile> targets;
          alignas(64) std::array<int64_t, kTile> found;
          const auto* words = reinterpret_cast<const uint64_t*>(ReadWords(
              bits_, 0, tile, sizeof(uint64_t), false, reinterpret_cast<std::byte*>(room.data())));
          const uint64_t* rows = tile.arguments[0].data();
          VectorLoop(tile.padded(),
                     [&targets, &found, sums, words, rows, last = length_ - 1](size_t i) {
                       targets[i] = CategoricalSampler::Target(words[i], sums[rows[i] + last]);
                       found[i] = static_cast<int64_t>(rows[i]);
                     });
          for (auto left = static_cast<int64_t>(length_); left > 1; left -= left / 2) {
            VectorLoop(tile.padded(), [&targets, &found, sums, half = left / 2](size_t i) {
              found[i] += half & -static_cast<int64_t>(sums[found[i] + half - 1] <= targets[i]);
            });
          }
          VectorLoop(tile.padded(),
                     [&found, rows](size_t i) { found[i] -= static_cast<int64_t>(rows[i]); });
          Store(found.data(), tile.count, type_, out);
          out += tile.count * type_.scalar_size;
        });
    return absl::OkStatus();
  }
};

struct RowKernelMaker {
  const Recipe& recipe;

  template <typename Real>
  std::unique_ptr<Kernel> operator()(const DirichletSampler<Real>& sampler) const {
    return std::make_unique<DirichletKernel<Real>>(sampler, recipe);
  }

  std::unique_ptr<Kernel> operator()(const CategoricalSampler& sampler) const {
    if (sampler.replace) return std::make_unique<SearchKernel>(recipe);
    return std::make_unique<RaceKernel>(recipe);
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuRowKernel(const Recipe& recipe) {
  return MakeSamplerKernel(recipe, RowKernelMaker{recipe});
}

}  // namespace tensorand::native
