#include "kernels/streams/native/row_kernel.h"

#include <algorithm>
#include <vector>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/streams/native/choose_sampler.h"
#include "kernels/streams/native/dirichlet_kernel.h"
#include "kernels/streams/native/operand_kernel.h"

namespace tensorand::native {
namespace {

constexpr size_t kTile = ElementTile::kSize;

class RaceKernel final : public WholeRowKernel<int64_t> {
 public:
  explicit RaceKernel(const Recipe& recipe) : WholeRowKernel(recipe, kTile) {}

 private:
  absl::Status Make(uint64_t first, uint64_t count, Rows& rows, const StopToken& stop) override {
    const double* all_weights = Weights();
    rows.scratch.resize(length_);
    for (uint64_t row = 0; row < count; ++row) {
      const double* weights = all_weights + maps_.maps[0].At((first + row) * width_).first;
      hwy::uint128_t* entries = rows.scratch.data();
      size_t done = 0;
      const auto race = [&](const ElementTile& tile) {
        alignas(64) std::array<uint64_t, kTile + 32> room;
        const auto* words = reinterpret_cast<const uint64_t*>(ReadWords(
            bits_, 0, tile, sizeof(uint64_t), false, reinterpret_cast<std::byte*>(room.data())));
        VectorLoop(tile.count, [=](size_t i) {
          entries[done + i].lo = done + i;
          entries[done + i].hi = CategoricalSampler::Key(words[i], weights[done + i]);
        });
        done += tile.count;
      };
      TENSORAND_RETURN_IF_ERROR(
          ForEachTile(Runs::Single((first + row) * length_, length_), {maps_, 0}, stop, race));
      if (width_ < length_) hwy::VQSelect(entries, length_, width_, hwy::SortAscending());
      hwy::VQSort(entries, width_, hwy::SortAscending());
      for (size_t i = 0; i < width_; ++i)
        rows.values[row * width_ + i] = static_cast<int64_t>(entries[i].lo);
    }
    return absl::OkStatus();
  }
};

// With replacement. It halves the intervals of a whole tile at a time.
class SearchKernel final : public OperandKernel {
 public:
  using OperandKernel::OperandKernel;

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    const double* sums = Weights();
    const TileSource source{.maps = maps_, .arguments = 1, .places = true};
    return ForEachTile(runs, source, context.stop, [&](const ElementTile& tile) {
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
  }
};

struct RowKernelMaker {
  const Recipe& recipe;

  template <typename Real>
  std::unique_ptr<Kernel> operator()(const DirichletSampler<Real>& sampler) const {
    return MakeCpuDirichletKernel(sampler, recipe);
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
