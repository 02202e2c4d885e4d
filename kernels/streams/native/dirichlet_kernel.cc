#include "kernels/streams/native/dirichlet_kernel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "kernels/backends/cpu/transpose.h"
#include "kernels/streams/native/element_attempts.h"
#include "kernels/streams/native/operand_kernel.h"

namespace tensorand::native {
namespace {

constexpr size_t kAtOnce = 8 * ElementTile::kSize;

template <typename Real>
class DirichletKernel final : public WholeRowKernel<Real> {
 public:
  DirichletKernel(const DirichletSampler<Real>& sampler, const Recipe& recipe)
      : WholeRowKernel<Real>(recipe, kAtOnce), sampler_(sampler) {}

 private:
  using Rows = typename WholeRowKernel<Real>::Rows;
  using Word = typename ShareMethod<Real>::Word;
  static constexpr size_t kWords = ShareMethod<Real>::kWords;

  absl::Status Make(uint64_t first, uint64_t count, Rows& rows, const StopToken& stop) override {
    rows.scratch.resize(rows.values.size());
    if (count < 2 * ElementTile::kPadding || !RowsAreAlike()) {
      return MakeByRows(first, count, rows, stop);
    }
    for (uint64_t done = 0; done < count; done += ElementTile::kSize) {
      MakeByColumns(first + done, std::min(count - done, ElementTile::kSize),
                    reinterpret_cast<double*>(rows.scratch.data()),
                    &rows.values[done * this->length_]);
    }
    return absl::OkStatus();
  }

  // Read in the order of positions, where neighbours share their Philox blocks, and written by
  // columns.
  void ReadFirstWords(uint64_t first, size_t count, Word* out) const {
    constexpr size_t kBytes = kWords * sizeof(Word);
    const size_t length = this->length_;
    ElementTile tile;
    alignas(64) std::array<std::byte, ElementTile::kSize * kBytes + 256> room;
    for (size_t done = 0, rows = 0; done < count; done += rows) {
      rows = std::min(count - done, ElementTile::kSize / length);
      tile.count = rows * length;
      tile.positions[0] = (first + done) * length;
      Transpose({kBytes, rows, length, count, false},
                ReadWords(this->bits_, 0, tile, kBytes, false, room.data()),
                reinterpret_cast<std::byte*>(out + done * kWords));
    }
  }

  // A column has one method, and sums along short rows become sums of whole vectors.
  void MakeByColumns(uint64_t first, size_t count, double* scratch, Real* out) const {
    const size_t length = this->length_;
    const size_t total = count * length;
    // A column's padding is the start of the next.
    alignas(64) std::array<Word, (kAtOnce + ElementTile::kPadding) * kWords> words;
    ReadFirstWords(first, count, words.data());
    std::fill_n(&words[total * kWords], ElementTile::kPadding * kWords, 0);
    ElementTile tile;
    tile.count = count;
    tile.consecutive = false;
    alignas(64) std::array<double, ElementTile::kSize> greatest;
    alignas(64) std::array<double, ElementTile::kSize> sums{};
    // From a concentration of 1 on, the exponent is 0, and none is greater.
    const auto is_large = [this](size_t column) { return Concentration(column) >= 1; };
    greatest.fill(std::ranges::any_of(std::views::iota(size_t{0}, length), is_large) ? 0
                                                                                     : -HUGE_VAL);
    for (size_t column = 0; column < length; ++column) {
      const Fixed<ShareMethod<Real>> sampler{ShareMethod<Real>(Concentration(column))};
      VectorLoop(tile.padded(), [to = tile.positions.data(), start = first * length + column,
                                 length](size_t i) { to[i] = start + i * length; });
      TileAttempts attempts(sampler, this->bits_);
      const Share* shares = attempts.Sample(tile, &words[column * count * kWords]);
      double* sizes = scratch + column * count;
      VectorLoop(count, [=](size_t i) { sizes[i] = shares[i].size; });
      if (is_large(column)) continue;
      VectorLoop(count, [shares, exponents = sizes + total, most = greatest.data()](size_t i) {
        exponents[i] = shares[i].exponent;
        most[i] = Max(most[i], shares[i].exponent);
      });
    }
    for (size_t column = 0; column < length; ++column) {
      double* sizes = scratch + column * count;
      if (!is_large(column)) {
        VectorLoop(count, [sizes, total, most = greatest.data()](size_t i) {
          sizes[i] = Share{sizes[i], sizes[total + i]}.Beside(most[i]);
        });
      }
      VectorLoop(count, [sizes, to = sums.data()](size_t i) { to[i] += sizes[i]; });
    }
    for (size_t column = 0; column < length; ++column) {
      VectorLoop(count, [sizes = scratch + column * count, sum = sums.data(), to = out + column,
                         length](size_t i) {
        to[i * length] = static_cast<Real>(Share::Of(sizes[i], sum[i]));
      });
    }
  }

  absl::Status MakeByRows(uint64_t first, uint64_t count, Rows& rows, const StopToken& stop) const {
    const size_t length = this->length_;
    const size_t total = count * length;
    auto* sizes = reinterpret_cast<double*>(rows.scratch.data());
    double* others = sizes + total;  // the exponents, and then the sums
    TileAttempts attempts(sampler_.shares, this->bits_);
    size_t done = 0;
    const auto sample = [&](const ElementTile& tile) {
      VectorLoop(tile.count, [shares = attempts.Sample(tile), sizes, others, done](size_t i) {
        sizes[done + i] = shares[i].size;
        others[done + i] = shares[i].exponent;
      });
      done += tile.count;
    };
    TENSORAND_RETURN_IF_ERROR(
        ForEachTile(Runs::Single(first * length, total), {this->maps_, 1}, stop, sample));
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
    return absl::OkStatus();
  }

  bool RowsAreAlike() const {
    const std::vector<Operand>& operands = this->tensor_.operands;
    return operands.empty() ||
           ElementCount(operands.front().shape) == LastSize(operands.front().shape);
  }

  double Concentration(uint64_t column) const { return this->maps_.template At<1>(column).real(0); }

  // They are all zero unless a concentration is below 1.
  bool HasExponents() const {
    const std::vector<Operand>& operands = this->tensor_.operands;
    return BitCast<double>(operands.empty() ? this->maps_.scalars.bits[0]
                                            : operands.front().values->least) < 1;
  }

  DirichletSampler<Real> sampler_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuDirichletKernel(const DirichletSampler<float>& sampler,
                                               const Recipe& recipe) {
  return std::make_unique<DirichletKernel<float>>(sampler, recipe);
}

std::unique_ptr<Kernel> MakeCpuDirichletKernel(const DirichletSampler<double>& sampler,
                                               const Recipe& recipe) {
  return std::make_unique<DirichletKernel<double>>(sampler, recipe);
}

}  // namespace tensorand::native
