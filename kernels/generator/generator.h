// A draw in this process: reserve from a state, and fill the caller's memory.
//
//   Generator generator(*BuiltinRegistry().Seed("torch-cuda:a100", 42));
//   std::array<float, 4> noise;
//   Destination out{std::as_writable_bytes(std::span(noise))};
//   auto draw = generator.Begin({Normal{}, {4}}, {}, All{}, out);
//   absl::Status status = draw->fill.Run();
#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "kernels/dispatch/stream.h"
#include "kernels/generator/fill.h"

namespace tensorand {

struct BegunDraw {
  Recipe recipe;
  Fill fill;
};

// A call that is refused or stopped leaves the state as it was. One thread may use it at a time,
// but a Fill is on its own, so no lock need be held while one runs.
//
// On `native` a value belongs to its index, whatever the whole tensor's strides. PyTorch fills a
// tensor in the order of its memory, so on its streams the recipe has the shape in that order.
// Other libraries make only row-major tensors, so their streams refuse the rest.
class Generator {
 public:
  // `state` must have passed Registry::Validate.
  explicit Generator(State state);

  const State& state() const { return state_; }
  const Stream& stream() const { return *stream_; }

  // Without `whole_strides`, the tensor is row-major.
  absl::StatusOr<Recipe> Reserve(const TensorSpec& tensor, const PlanOptions& options,
                                 const StopToken& stop = {}, const Shape* whole_strides = nullptr);

  // Reserves a draw that is sure to fit `out`. Without `whole_strides`, a selection is a part of
  // the row-major tensor. With them, it must be all or a box, and `out` must have strides.
  // Where reserving has to make every value, it writes them too, so that they are made only once.
  absl::StatusOr<BegunDraw> Begin(const TensorSpec& tensor, const PlanOptions& options,
                                  const Selection& selection, Destination out,
                                  const StopToken& stop = {}, const Shape* whole_strides = nullptr);

 private:
  absl::Status MovePast(const Recipe& recipe, const StopToken& stop);

  State state_;
  const Stream* stream_;
};

}  // namespace tensorand
