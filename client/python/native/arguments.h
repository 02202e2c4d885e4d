// Reads Python's plainest values as a draw's, with no message on the way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "absl/status/statusor.h"
#include "client/python/native/module.h"
#include "kernels/generator/fill.h"

namespace tensorand::python {

// An address, how many bytes there are from it on, a GPU or -1, a CUDA stream, and any strides.
using Memory = std::tuple<uintptr_t, size_t, int, uintptr_t, std::optional<Shape>>;

absl::Status Read(Memory memory, Destination& out);

// What a distribution's method was called with.
struct Call {
  nb::handle positional;  // a tuple: the shape, and then the parameters
  nb::handle keywords;    // a dict
  bool has_out = false;   // the tensor has its shape and dtype, which the call may only repeat
  nb::handle dtypes;      // a dict of their numbers, by each way to write one
  nb::handle
      array_type;  // a user's array must be of this very class or of its base; null for our own
};

// Completes `tensor`, which has the defaults. False, with no exception, unless the call has just a
// shape, a known dtype, `out`, and parameters that are numbers or row-major arrays of 64 bits.
bool Read(const Call& call, TensorSpec& tensor);

}  // namespace tensorand::python
