// Streams whose values can only be made in order.
//
// A tensor is made in tiles of kTile elements, the last of which also takes the remainder. The
// frameworks treat only the end of a call specially, so a run of such calls gives what one call for
// the whole tensor would, and a tile's code can simply be the framework's rule for a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/kernel.h"
#include "kernels/dispatch/stream.h"

namespace tensorand::frameworks {

inline constexpr size_t kTile = 1024;
inline constexpr size_t kLongestTile = 2 * kTile - 1;

// The tiles of one tensor, in order.
class Sequence {
 public:
  virtual ~Sequence() = default;

  // Writes the next tile, or passes over it if `out` is null.
  virtual absl::Status Next(size_t count, std::byte* out, const StopToken& stop) = 0;

  // Passes over whole tiles, but not the last, in a time that hardly depends on how many. Called
  // only for a draw that has a SeekingCost.
  virtual void Jump(uint64_t /*elements*/) { std::abort(); }

  // Where the stream is after the `elements` that are left. Next must not have been called.
  virtual absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) = 0;

  // Where the stream is after Next has had the last tile. If it can say, a draw takes one pass.
  virtual std::optional<Position> Reached() const { return std::nullopt; }
};

using SequenceOpener = std::function<absl::StatusOr<std::unique_ptr<Sequence>>(const Recipe&)>;

// Keeps its place between reads, so that reading a tensor in chunks is one pass. With a
// SeekingCost, many threads can read.
std::unique_ptr<Kernel> MakeSequentialKernel(const Recipe& recipe, SequenceOpener open,
                                             const Cost& cost = {});

// Where a sequential stream is after a draw. Unless `out` is null, the tensor is written to it.
absl::StatusOr<Position> AdvanceInOrder(const Recipe& recipe, const SequenceOpener& open,
                                        const Cost& cost, std::byte* out, const StopToken& stop);

// The cost of reaching the recipe's offset, and of stepping through so many words for each element.
Cost SequentialCost(const Recipe& recipe, double words_per_element, double scratch_bytes = 0);

// The same for a draw whose elements each take exactly that many, so that its engine can jump.
Cost SeekingCost(const Recipe& recipe, double words_per_element);

// Those two as a row's cost. A word stands for the time to step over one, about a nanosecond.
template <int kWords>
Cost Exactly(const Recipe& recipe) {
  return SeekingCost(recipe, kWords);
}

// An element takes no longer than this on average, whatever its parameters.
template <int kWords>
Cost AtMost(const Recipe& recipe) {
  return SequentialCost(recipe, kWords);
}

// Calls `visit` with the size of each tile of `elements`, and checks `stop` now and then.
absl::Status ForEachTile(uint64_t elements, const StopToken& stop,
                         absl::FunctionRef<absl::Status(size_t)> visit);

// One call of a framework, for a tile. If `out` is null it only moves the engine.
template <typename Engine>
using FrameworkCall = std::function<void(Engine& engine, size_t count, std::byte* out)>;

template <typename Engine>
absl::Status PassOver(const FrameworkCall<Engine>& call, uint64_t elements, Engine& engine,
                      const StopToken& stop) {
  return ForEachTile(elements, stop, [&](size_t count) {
    call(engine, count, nullptr);
    return absl::OkStatus();
  });
}

template <typename Engine>
class CallSequence final : public Sequence {
 public:
  CallSequence(const Engine& engine, FrameworkCall<Engine> call)
      : engine_(engine), call_(std::move(call)) {}

  absl::Status Next(size_t count, std::byte* out, const StopToken& /*stop*/) override {
    call_(engine_, count, out);
    return absl::OkStatus();
  }

  void Jump(uint64_t elements) override {
    // So that a call can count its words in 64 bits.
    constexpr uint64_t kMost = uint64_t{1} << 59;
    for (; elements > kMost; elements -= kMost) call_(engine_, kMost, nullptr);
    call_(engine_, elements, nullptr);
  }

  absl::StatusOr<Position> RunToEnd(uint64_t elements, const StopToken& stop) override {
    TENSORAND_RETURN_IF_ERROR(PassOver(call_, elements, engine_, stop));
    return Position{.engine = engine_.Save()};
  }

  std::optional<Position> Reached() const override { return Position{.engine = engine_.Save()}; }

 private:
  Engine engine_;
  FrameworkCall<Engine> call_;
};

template <typename Engine>
std::unique_ptr<Sequence> SequenceOf(const Engine& engine, FrameworkCall<Engine> call) {
  return std::make_unique<CallSequence<Engine>>(engine, std::move(call));
}

}  // namespace tensorand::frameworks
