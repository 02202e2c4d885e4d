// Keeps a stream's position in the memory of one of PyTorch's CPU generators. Copying its state out
// and in again would take as long as a small draw of PyTorch's own.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "client/python/native/long_call.h"
#include "kernels/base/errors.h"
#include "kernels/generator/generator.h"
#include "kernels/streams/torch/generator.h"

namespace tensorand::python {

using frameworks::TorchEngine;

// An engine has no offset, so a count of steps is kept in its spare float normal, which seeding
// clears and PyTorch's kernels leave alone. Counts from 2^44 on are rounded up as they are written.
// That skips positions, and repeats none.
absl::StatusOr<uint64_t> ReadCount(const TorchEngine& engine);
absl::Status WriteCount(TorchEngine& engine, uint64_t count);
// Whether PyTorch's own draws would leave the count as it is.
bool IsCountSafe(const TorchEngine& engine);

// The caller keeps the engine alive, and lets only one thread move it at a time.
class TorchPosition {
 public:
  // A step of the count is so many offsets. With 0, the position is the twister's own.
  TorchPosition(StreamId stream, TorchEngine& engine, uint64_t offsets_per_step)
      : stream_(std::move(stream)), engine_(&engine), offsets_per_step_(offsets_per_step) {}

  absl::StatusOr<State> Read() const;

  // Calls step(generator, stop).
  template <typename Step>
  std::invoke_result_t<Step, Generator&, const StopToken&> Move(const Step& step) {
    TENSORAND_ASSIGN_OR_RETURN(State start, Read());
    const uint64_t first_offset = start.position.offset;
    Generator moved(std::move(start));
    auto result = step(moved, LongCall().Token());
    if (!result.ok()) return result;
    if (absl::Status written = Write(moved.state(), first_offset); !written.ok()) result = written;
    return result;
  }

 private:
  absl::Status Write(const State& state, uint64_t first_offset);

  StreamId stream_;
  TorchEngine* engine_;
  uint64_t offsets_per_step_;
};

}  // namespace tensorand::python
