// Fills runs from any source that computes a group of consecutive scalars from the group's number:
//
//   struct Source {
//     using Value = float;
//     static constexpr int kGroup = 4;  // a power of two
//     __device__ void operator()(uint64_t group, Value* out) const;
//   };
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/math/divisor.h"
#include "kernels/selection/runs.h"

namespace tensorand::cuda {

inline constexpr unsigned kBlockThreads = 256;

// A grid that covers `items`, or as much of them as a grid-stride loop needs.
inline unsigned BlocksFor(uint64_t items) {
  constexpr uint64_t kMostBlocks = uint64_t{1} << 30;
  return static_cast<unsigned>(std::min((items + kBlockThreads - 1) / kBlockThreads, kMostBlocks));
}

// Each thread takes up to `most` items, to spread its set-up, once there are enough to fill a GPU.
inline unsigned BlocksForSeveralEach(uint64_t items, uint64_t most) {
  constexpr uint64_t kEnoughThreads = uint64_t{1} << 18;
  return BlocksFor(std::max(items / most, std::min(items, kEnoughThreads)));
}

__device__ inline uint64_t FirstItem() {
  return uint64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
}
__device__ inline uint64_t ItemStride() { return uint64_t{gridDim.x} * kBlockThreads; }

template <typename Body>
__global__ void __launch_bounds__(kBlockThreads)
    ForEachItem(const __grid_constant__ Body body, uint64_t items) {
  for (uint64_t item = FirstItem(); item < items; item += ItemStride()) body(item);
}

// Calls body(0) .. body(items - 1) on the GPU.
template <typename Body>
cudaError_t LaunchForEach(const Body& body, uint64_t items, cudaStream_t stream) {
  ForEachItem<<<BlocksFor(items), kBlockThreads, 0, stream>>>(body, items);
  return cudaGetLastError();
}

// One group, aligned so that it is stored with the widest instructions.
template <typename Source>
struct alignas(std::min<size_t>(16, Source::kGroup * sizeof(typename Source::Value))) Group {
  typename Source::Value values[Source::kGroup];
};

// Groups for each thread of the dense kernel: enough to spread the cost of its set-up.
inline constexpr unsigned kDenseUnroll = 4;
inline constexpr uint64_t kDenseBlockGroups = kBlockThreads * kDenseUnroll;

// For a sum that does not carry into the high half. The compiler then sees that the half is the
// same for every `step`, and multiplies it only once in Philox's first rounds.
__device__ inline uint64_t AddToLowHalf(uint64_t number, uint32_t step) {
  return (number >> 32 << 32) | (static_cast<uint32_t>(number) + step);
}

// How many numbers from this one on have its high half.
inline uint64_t RoomInLowHalf(uint64_t number) { return (number | UINT32_MAX) - number + 1; }

// Whole, aligned groups, kDenseBlockGroups for each block, with no bounds to check.
template <typename Source>
__global__ void __launch_bounds__(kBlockThreads)
    FillDense(const __grid_constant__ Source source, uint64_t first_group, Group<Source>* out) {
  const uint32_t first = blockIdx.x * uint32_t{kDenseBlockGroups} + threadIdx.x;
  out += first;
#pragma unroll
  for (unsigned i = 0; i < kDenseUnroll; ++i) {
    Group<Source> group;
    source(AddToLowHalf(first_group, first + i * kBlockThreads), group.values);
    out[i * kBlockThreads] = group;
  }
}

// Runs, each with `slots` items: one for every group that it might touch.
struct SlottedRuns {
  SlottedRuns(const Runs& all, uint64_t group_size)
      : runs(all), slots((all.length + 2 * (group_size - 1)) / group_size), by_slots(slots) {
    for (int i = 0; i + 1 < runs.rank; ++i) by_extent[i] = Divisor(runs.extents[i]);
  }

  // Runs::Start, without its divisions.
  __device__ uint64_t Start(uint64_t run) const {
    if (runs.listed != nullptr) return runs.Start(run);
    uint64_t rest = runs.first + run;
    uint64_t start = runs.base;
    int dimension = 0;
#pragma unroll 1
    for (; dimension + 1 < runs.rank; ++dimension) {
      const uint64_t outer = by_extent[dimension].Divide(rest);
      start += (rest - outer * runs.extents[dimension]) * runs.strides[dimension];
      rest = outer;
    }
    return runs.scale * (runs.rank > 0 ? start + rest * runs.strides[dimension] : start);
  }

  // The position of an item, where a group is one scalar.
  __device__ uint64_t PositionOf(uint64_t item) const {
    if (runs.count == 1) return Start(0) + item;
    const uint64_t run = by_slots.Divide(item);
    return Start(run) + (item - run * slots);
  }

  Runs runs;
  uint64_t slots;
  Divisor by_slots;
  std::array<Divisor, kMaxRank> by_extent;
};

template <typename Source>
__global__ void __launch_bounds__(kBlockThreads)
    FillRagged(const __grid_constant__ Source source, const __grid_constant__ SlottedRuns slotted,
               typename Source::Value* out) {
  constexpr uint64_t kGroup = Source::kGroup;
  const Runs& runs = slotted.runs;
  const uint64_t items = runs.count * slotted.slots;
  for (uint64_t item = FirstItem(); item < items; item += ItemStride()) {
    const uint64_t run = slotted.by_slots.Divide(item);
    const uint64_t start = slotted.Start(run);
    const uint64_t number = start / kGroup + (item - run * slotted.slots);
    if (number * kGroup >= start + runs.length) continue;
    Group<Source> group;
    source(number, group.values);

    // `within` wraps round where the group begins before the run, and so fails the comparisons.
    const uint64_t within = number * kGroup - start;
    const uint64_t target = run * runs.length + within;
    const bool whole = within < runs.length && runs.length - within >= kGroup;
    if (whole && reinterpret_cast<uintptr_t>(out + target) % alignof(Group<Source>) == 0) {
      *reinterpret_cast<Group<Source>*>(out + target) = group;
      continue;
    }
#pragma unroll
    for (uint64_t i = 0; i < kGroup; ++i) {
      if (within + i < runs.length) out[target + i] = group.values[i];
    }
  }
}

template <typename Source>
cudaError_t LaunchRagged(const Source& source, const Runs& runs, typename Source::Value* out,
                         cudaStream_t stream) {
  const SlottedRuns slotted(runs, Source::kGroup);
  const unsigned blocks = BlocksForSeveralEach(runs.count * slotted.slots, 8);
  FillRagged<<<blocks, kBlockThreads, 0, stream>>>(source, slotted, out);
  return cudaGetLastError();
}

// `runs` counts scalars. A single run must not be listed, because the host reads its start.
template <typename Source>
cudaError_t LaunchFill(const Source& source, const Runs& runs, void* destination,
                       cudaStream_t stream) {
  constexpr uint64_t kGroup = Source::kGroup;
  constexpr uint64_t kBlockScalars = kDenseBlockGroups * kGroup;
  auto* out = static_cast<typename Source::Value*>(destination);
  const bool dense = runs.count == 1 && runs.length >= kBlockScalars &&
                     runs.Start(0) % kGroup == 0 &&
                     reinterpret_cast<uintptr_t>(out) % alignof(Group<Source>) == 0;
  if (!dense) return LaunchRagged(source, runs, out, stream);

  const uint64_t start = runs.Start(0);
  uint64_t done = std::min(runs.length, RoomInLowHalf(start / kGroup) * kGroup);
  cudaError_t error = cudaSuccess;
  if (const uint64_t blocks = done / kBlockScalars; blocks > 0) {
    FillDense<<<static_cast<unsigned>(blocks), kBlockThreads, 0, stream>>>(
        source, start / kGroup, reinterpret_cast<Group<Source>*>(out));
    done = blocks * kBlockScalars;
    error = cudaGetLastError();
  } else {
    error = LaunchRagged(source, Runs::Single(start, done), out, stream);
  }
  if (error != cudaSuccess || done == runs.length) return error;
  return LaunchFill(source, Runs::Single(start + done, runs.length - done), out + done, stream);
}

}  // namespace tensorand::cuda
