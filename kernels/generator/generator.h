// A draw in this process: reserve from a state, and fill the caller's memory.
//
//   Generator generator(*BuiltinRegistry().Seed("torch-cuda:a100", 42));
//   std::array<float, 4> noise;
//   auto draw = generator.Begin({Normal{}, {4}}, {}, All{},
//   {std::as_writable_bytes(std::span(noise))}); absl::Status status = draw->fill.Run();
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
class Generator {
 public:
  // `state` must have passed Registry::Validate.
  explicit Generator(State state) : state_(std::move(state)) {}

  const State& state() const { return state_; }

  absl::StatusOr<Recipe> Reserve(const TensorSpec& tensor, const PlanOptions& options,
                                 const StopToken& stop = {});

  // Reserves a draw that is sure to fit `out`. On `native` a value belongs to its index, whatever
  // the strides. PyTorch fills a tensor in the order of its memory, so on its streams the recipe
  // has the shape in that order. Other libraries make only row-major tensors, so their streams
  // refuse the rest. A selection is always a part of the row-major tensor.
  absl::StatusOr<BegunDraw> Begin(const TensorSpec& tensor, const PlanOptions& options,
                                  const Selection& selection, Destination out,
                                  const StopToken& stop = {});

 private:
  absl::Status MovePast(const Recipe& recipe, const StopToken& stop);

  State state_;
};

}  // namespace tensorand
