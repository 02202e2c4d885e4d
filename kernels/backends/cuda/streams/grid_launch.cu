#include <algorithm>

#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/streams/grid_launch.h"

namespace tensorand::frameworks {
namespace {

// The block that holds a value, moved so that the value's own words come first.
struct Located {
  PhiloxBlock words;
  uint32_t lane;
};

// Out of line: its divisions are long, and every sampler shares it.
__device__ __noinline__ Located Locate(const Grid& grid, uint64_t position, uint32_t lanes,
                                       uint32_t group_lanes) {
  const uint64_t value = grid.planes() == 2 ? position / 2 : position;
  const GridLaunch launch = grid.LaunchOf(value, grid.planes() == 2 ? position % 2 : 0);
  const uint64_t row = (value - launch.start) / launch.threads;
  const uint64_t thread = value - launch.start - row * launch.threads;
  const auto lane = static_cast<uint32_t>(row) & (lanes - 1);
  const uint64_t round = lanes == 4 ? row / 4 : row / 2;
  const uint64_t word = launch.offset + 4 * round + (lane & ~(group_lanes - 1)) * (4 / lanes);

  PhiloxBlock words = Philox(grid.key(), word / 4, thread);
  PhiloxBlock following{};
  if (launch.offset % 4 != 0) following = Philox(grid.key(), word / 4 + 1, thread);
  for (uint32_t i = 0; i < word % 4; ++i) {
    words = {words[1], words[2], words[3], following[0]};
    following = {following[1], following[2], following[3], 0};
  }
  return {words, lane};
}

// Any selection, at one block for each value.
template <typename S>
struct PositionSource {
  using Value = typename S::Value;
  static constexpr int kGroup = 1;

  Grid grid;
  S sampler;

  __device__ void operator()(uint64_t position, Value* out) const {
    const auto [words, lane] = Locate(grid, position, kLanesOf<S>, S::kValues);
    Value values[S::kValues];
    sampler(words.data(), values);
    *out = lane % 2 == 0 ? values[0] : values[S::kValues - 1];
  }
};

// The values that a thread of ours makes in each lane, and stores at once.
template <typename Value>
struct Bundle {
  static constexpr int kSize = std::min<size_t>(4, 16 / sizeof(Value));
  Value values[kSize];

  // The compiler splits a plain assignment into the stores that it shares with the ragged ends.
  __device__ void StoreAligned(Value* out) const {
    using Vector = std::conditional_t<sizeof(values) == 16, uint4,
                                      std::conditional_t<sizeof(values) == 8, uint2, unsigned>>;
    __stwb(reinterpret_cast<Vector*>(out), BitCast<Vector>(*this));
  }
};

// Consecutive values of one launch, in whole rounds of which the ends are left out.
struct Stretch {
  PhiloxKey key;
  uint64_t counter;  // of the first round
  uint64_t skipped;  // values of the first round
  uint64_t length;
  uint32_t threads;
  // Bundles begin this far before a multiple of their size, which aligns them in the output.
  uint32_t shift;
};

// Each thread stands for a bundle of the framework's threads, in the round blockIdx.y.
template <typename S>
__global__ void __launch_bounds__(cuda::kBlockThreads)
    FillStretch(const __grid_constant__ S sampler, const __grid_constant__ Stretch stretch,
                typename S::Value* out) {
  using Value = typename S::Value;
  constexpr int kLanes = kLanesOf<S>;
  constexpr int kSize = Bundle<Value>::kSize;
  const auto first = static_cast<int32_t>((blockIdx.x * cuda::kBlockThreads + threadIdx.x) * kSize -
                                          stretch.shift);
  const auto threads = static_cast<int32_t>(stretch.threads);
  if (first >= threads) return;

  Bundle<Value> bundles[kLanes];
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    const PhiloxBlock block =
        Philox(stretch.key, stretch.counter + blockIdx.y, static_cast<uint32_t>(first + i));
    Value values[kLanes];
#pragma unroll
    for (int lane = 0; lane < kLanes; lane += S::kValues) {
      sampler(block.data() + lane * 4 / kLanes, values + lane);
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) bundles[lane].values[i] = values[lane];
  }

  // Places before the output wrap round, and so fail the comparisons with its length.
  const uint64_t place = uint64_t{blockIdx.y * kLanes} * stretch.threads + first - stretch.skipped;
  const bool within_row = first >= 0 && first + kSize <= threads;
  if (within_row && blockIdx.y > 0 && blockIdx.y + 1 < gridDim.y) {
    // Only the first and last rounds are cut, and checking each lane would slow the others.
    Value* at = out + place;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane, at += stretch.threads) bundles[lane].StoreAligned(at);
    return;
  }
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint64_t at = place + lane * stretch.threads;
    if (within_row && at <= stretch.length - kSize) {
      bundles[lane].StoreAligned(out + at);
      continue;
    }
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      const bool wanted = first + i >= 0 && first + i < threads && at + i < stretch.length;
      if (wanted) out[at + i] = bundles[lane].values[i];
    }
  }
}

// One run of one plane, with every lane of every block used.
template <typename S>
cudaError_t LaunchDense(const PositionSource<S>& source, uint64_t start, uint64_t length,
                        typename S::Value* out, cudaStream_t stream) {
  using Value = typename S::Value;
  constexpr uint64_t kSize = Bundle<Value>::kSize;
  constexpr uint64_t kMostRounds = 65535;  // CUDA's limit for blockIdx.y
  cudaError_t error = cudaSuccess;
  for (uint64_t taken = 0; length > 0 && error == cudaSuccess;
       start += taken, length -= taken, out += taken) {
    const GridLaunch launch = source.grid.LaunchOf(start, 0);
    const uint64_t span = kLanesOf<S> * launch.threads;
    const uint64_t within = start - launch.start;
    const uint64_t skipped = within % span;
    taken = std::min({length, launch.size - within, kMostRounds * span - skipped});
    if (taken < launch.threads / 4) {
      error = cuda::LaunchRagged(source, Runs::Single(start, taken), out, stream);
      continue;
    }
    const uint64_t shift = (reinterpret_cast<uintptr_t>(out) / sizeof(Value) - skipped) % kSize;
    const Stretch stretch{source.grid.key(),
                          launch.offset / 4 + within / span,
                          skipped,
                          taken,
                          static_cast<uint32_t>(launch.threads),
                          static_cast<uint32_t>(shift)};
    const dim3 blocks(cuda::BlocksFor((launch.threads + shift + kSize - 1) / kSize),
                      static_cast<unsigned>((skipped + taken + span - 1) / span));
    FillStretch<<<blocks, cuda::kBlockThreads, 0, stream>>>(source.sampler, stretch, out);
    error = cudaGetLastError();
  }
  return error;
}

// Integers in other dtypes than int32 and int64 are too rare to compile a second kernel for.
template <typename S>
constexpr bool kHasDenseKernel = true;
template <typename T, typename Number>
constexpr bool kHasDenseKernel<ModuloSampler<T, Number>> = std::is_integral_v<T> && sizeof(T) >= 4;

}  // namespace

cudaError_t Launch(const GridDraw& draw, const Runs& runs, void* out, cudaStream_t stream) {
  const Runs scalars = runs.InScalars(draw.parts * draw.grid.planes());
  const auto launch = [&]<typename S>(const S& sampler) {
    const PositionSource<S> source{draw.grid, sampler};
    auto* values = static_cast<typename S::Value*>(out);
    if constexpr (kHasDenseKernel<S>) {
      if (runs.count == 1 && draw.grid.planes() == 1 && draw.grid.OffsetAt(0) % 4 == 0) {
        return LaunchDense(source, scalars.Start(0), scalars.length, values, stream);
      }
    }
    return cuda::LaunchRagged(source, scalars, values, stream);
  };
  return std::visit(launch, draw.sampler);
}

}  // namespace tensorand::frameworks
