#pragma once

#include <memory>

#include "kernels/backends/cuda/launch/fill.cuh"
#include "kernels/backends/cuda/launch/operand_kernel.h"
#include "kernels/streams/engines/threads.h"

namespace tensorand::frameworks {

template <typename Source>
struct ThreadItems {
  __device__ void operator()(uint64_t item) const {
    const uint64_t run = slotted.by_slots.Divide(item);
    const uint64_t length = slotted.runs.length;
    source(maps, slotted.Start(run), length, item - run * length, out + run * length);
  }

  Source source;
  ArgumentMaps maps;
  cuda::SlottedRuns slotted;
  typename Source::Value* out;
};

template <typename Source>
std::unique_ptr<Kernel> MakeCudaKernel(const ThreadDraw<Source>& draw) {
  const auto launch = [source = draw.source](const ArgumentMaps& maps, const Runs& runs,
                                             std::byte* out, cudaStream_t stream) {
    const ThreadItems<Source> items{source, maps, cuda::SlottedRuns(runs, 1),
                                    reinterpret_cast<typename Source::Value*>(out)};
    return cuda::LaunchForEach(items, runs.count * runs.length, stream);
  };
  return cuda::MakeOperandKernel(draw.tensor, launch);
}

}  // namespace tensorand::frameworks
