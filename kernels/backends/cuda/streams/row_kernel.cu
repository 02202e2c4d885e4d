#include "kernels/backends/cuda/streams/row_kernel.h"

#include <bit>

#include "kernels/backends/cuda/launch/elements.cuh"
#include "kernels/backends/cuda/launch/prepared_kernel.h"
#include "kernels/backends/cuda/launch/sort.h"
#include "kernels/streams/native/choose_sampler.h"
#include "kernels/streams/native/weights.h"

namespace tensorand::cuda {
namespace {

using native::CategoricalSampler;
using native::DrawBits;
using native::Share;

__device__ uint64_t WordAt(const DrawBits& bits, uint64_t position) {
  const PhiloxBlock block = bits.Block(position / 2);
  return position % 2 == 0 ? uint64_t{block[1]} << 32 | block[0]
                           : uint64_t{block[3]} << 32 | block[2];
}

// The first of the weights that a position of the tensor reads.
__device__ const double* WeightsAt(const OperandMap& map, uint64_t position) {
  return reinterpret_cast<const double*>(map.numbers) + map.At(position).first;
}

// Some of the rows that runs touch. Each run has a slot for every row that it might.
struct RowBatch {
  static constexpr uint64_t kNoRow = UINT64_MAX;

  __device__ uint64_t Row(uint64_t slot) const {
    const uint64_t run = slotted.by_slots.Divide(first + slot);
    const uint64_t start = slotted.Start(run);
    const uint64_t row = start / width + (first + slot - run * slotted.slots);
    return row * width < start + slotted.runs.length ? row : kNoRow;
  }

  // Stores a value of the slot's row, if its run has that column.
  template <typename Value>
  __device__ void Store(uint64_t slot, uint64_t column, Value value) const {
    const uint64_t run = slotted.by_slots.Divide(first + slot);
    const uint64_t within = Row(slot) * width + column - slotted.Start(run);
    if (within < slotted.runs.length) out.Store(run * slotted.runs.length + within, value);
  }

  SlottedRuns slotted;
  uint64_t width;   // of a row of the tensor
  uint64_t length;  // of a row of the parameter
  Output out;
  uint64_t first = 0;
  uint64_t count = 0;
};

template <typename Real>
struct DrawShares {
  __device__ void operator()(uint64_t item) const {
    const uint64_t row = rows.Row(item / rows.length);
    if (row == RowBatch::kNoRow) return;
    const uint64_t position = row * rows.length + item % rows.length;
    shares[item] = Sample(sampler.shares(maps.At<1>(position)), bits, position);
  }

  RowBatch rows;
  native::DirichletSampler<Real> sampler;
  DrawBits bits;
  ArgumentMaps maps;
  Share* shares;
};

// In the CPU's order. It leaves the sum in the place of the row's first exponent.
struct SumShares {
  __device__ void operator()(uint64_t slot) const {
    if (rows.Row(slot) == RowBatch::kNoRow) return;
    Share* row = shares + slot * rows.length;
    double greatest = row[0].exponent;
    for (uint64_t i = 1; i < rows.length; ++i) greatest = Max(greatest, row[i].exponent);
    double sum = 0;
    for (uint64_t i = 0; i < rows.length; ++i) sum += row[i].size = row[i].Beside(greatest);
    row[0].exponent = sum;
  }

  RowBatch rows;
  Share* shares;
};

template <typename Real>
struct StoreShares {
  __device__ void operator()(uint64_t item) const {
    const uint64_t slot = item / rows.length;
    if (rows.Row(slot) == RowBatch::kNoRow) return;
    const double share = Share::Of(shares[item].size, shares[slot * rows.length].exponent);
    rows.Store(slot, item % rows.length, static_cast<Real>(share));
  }

  RowBatch rows;
  const Share* shares;
};

struct DrawTimes {
  __device__ void operator()(uint64_t item) const {
    const uint64_t row = rows.Row(item / rows.length);
    const uint64_t category = item % rows.length;
    values[item] = static_cast<uint32_t>(item);
    keys[item] = row == RowBatch::kNoRow
                     ? 0
                     : CategoricalSampler::Key(WordAt(bits, row * rows.length + category),
                                               WeightsAt(map, row * rows.width)[category]);
  }

  RowBatch rows;
  DrawBits bits;
  OperandMap map;
  uint64_t* keys;
  uint32_t* values;
};

struct KeyBySlot {
  __device__ void operator()(uint64_t item) const { keys[item] = values[item] / length; }

  uint64_t length;
  uint64_t* keys;
  const uint32_t* values;
};

struct StoreWinners {
  __device__ void operator()(uint64_t item) const {
    const uint64_t slot = item / rows.width;
    if (rows.Row(slot) == RowBatch::kNoRow) return;
    const uint64_t column = item % rows.width;
    rows.Store(slot, column,
               static_cast<int64_t>(values[slot * rows.length + column] % rows.length));
  }

  RowBatch rows;
  const uint32_t* values;
};

struct Search {
  __device__ void operator()(uint64_t item) const {
    const uint64_t position = runs.PositionOf(item);
    const double* sums = WeightsAt(map, position);
    const double target =
        CategoricalSampler::Target(WordAt(bits, position), sums[map.row_length - 1]);
    int64_t found = 0;
    for (auto left = static_cast<int64_t>(map.row_length); left > 1; left -= left / 2) {
      if (sums[found + left / 2 - 1] <= target) found += left / 2;
    }
    out.Store(item, found);
  }

  SlottedRuns runs;
  DrawBits bits;
  OperandMap map;
  Output out;
};

class RowKernel : public PreparedKernel {
 public:
  explicit RowKernel(const Recipe& recipe)
      : tensor_(recipe.tensor), bits_(native::BitsOf(recipe)) {}

 protected:
  Output OutputAt(std::byte* out) const { return {native::OutputType(tensor_.dtype), out}; }

  absl::Status Prepare(cudaStream_t stream) final {
    std::vector<double> weights;
    if (RowFormOf(tensor_.distribution) == RowForm::kOwn)
      weights = native::PreparedWeights(tensor_);
    TENSORAND_ASSIGN_OR_RETURN(maps_, UploadOperands(tensor_, stream, weights.data()));
    return absl::OkStatus();
  }

  absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) override {
    const auto width = static_cast<uint64_t>(LastSize(tensor_.shape));
    RowBatch rows{SlottedRuns(runs, width), width, static_cast<uint64_t>(RowLength(tensor_)),
                  OutputAt(out)};
    for (const uint64_t slots = runs.count * rows.slotted.slots; rows.first < slots;
         rows.first += rows.count) {
      rows.count = std::min<uint64_t>(slots - rows.first, kLongestRow / rows.length);
      TENSORAND_RETURN_IF_ERROR(LaunchBatch(rows, stream));
    }
    return absl::OkStatus();
  }

  virtual absl::Status LaunchBatch(const RowBatch& rows, cudaStream_t stream) = 0;

  const TensorSpec tensor_;
  const DrawBits bits_;
  ArgumentMaps maps_{};
};

template <typename Real>
class DirichletKernel final : public RowKernel {
 public:
  DirichletKernel(const native::DirichletSampler<Real>& sampler, const Recipe& recipe)
      : RowKernel(recipe), sampler_(sampler) {}

 private:
  absl::Status LaunchBatch(const RowBatch& rows, cudaStream_t stream) override {
    const uint64_t items = rows.count * rows.length;
    TENSORAND_ASSIGN_OR_RETURN(const QueueMemory<Share> shares, Allocate<Share>(items, stream));
    TENSORAND_RETURN_IF_ERROR(CudaStatus(LaunchForEach(
        DrawShares<Real>{rows, sampler_, bits_, maps_, shares.get()}, items, stream)));
    TENSORAND_RETURN_IF_ERROR(
        CudaStatus(LaunchForEach(SumShares{rows, shares.get()}, rows.count, stream)));
    return CudaStatus(LaunchForEach(StoreShares<Real>{rows, shares.get()}, items, stream));
  }

  native::DirichletSampler<Real> sampler_;
};

class CategoricalKernel final : public RowKernel {
 public:
  using RowKernel::RowKernel;

 private:
  absl::Status Launch(const Runs& runs, std::byte* out, cudaStream_t stream) override {
    if (!std::get<Categorical>(tensor_.distribution).replace)
      return RowKernel::Launch(runs, out, stream);
    return CudaStatus(
        LaunchForEach(Search{SlottedRuns(runs, 1), bits_, maps_.maps[0], OutputAt(out)},
                      runs.count * runs.length, stream));
  }

  // All of the batch's categories are sorted by their times, and then by their rows.
  absl::Status LaunchBatch(const RowBatch& rows, cudaStream_t stream) override {
    const auto items = static_cast<uint32_t>(rows.count * rows.length);
    TENSORAND_ASSIGN_OR_RETURN(Pairs pairs, Pairs::Make(items, stream));
    TENSORAND_RETURN_IF_ERROR(CudaStatus(
        LaunchForEach(DrawTimes{rows, bits_, maps_.maps[0], pairs.keys.get(), pairs.values.get()},
                      items, stream)));
    TENSORAND_RETURN_IF_ERROR(pairs.Sort(items, 64, stream));
    TENSORAND_RETURN_IF_ERROR(CudaStatus(LaunchForEach(
        KeyBySlot{rows.length, pairs.keys.get(), pairs.values.get()}, items, stream)));
    TENSORAND_RETURN_IF_ERROR(
        pairs.Sort(items, static_cast<int>(std::bit_width(rows.count)), stream));
    return CudaStatus(
        LaunchForEach(StoreWinners{rows, pairs.values.get()}, rows.count * rows.width, stream));
  }
};

struct RowKernelMaker {
  const Recipe& recipe;

  template <typename Real>
  std::unique_ptr<Kernel> operator()(const native::DirichletSampler<Real>& sampler) const {
    return std::make_unique<DirichletKernel<Real>>(sampler, recipe);
  }

  std::unique_ptr<Kernel> operator()(const CategoricalSampler& /*sampler*/) const {
    return std::make_unique<CategoricalKernel>(recipe);
  }
};

}  // namespace

std::unique_ptr<Kernel> MakeRowKernel(const Recipe& recipe) {
  return native::MakeSamplerKernel(recipe, RowKernelMaker{recipe});
}

}  // namespace tensorand::cuda
