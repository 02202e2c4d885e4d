#pragma once

#include <optional>

#include "client/python/native/python.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::python {

// The objects by which arguments are recognised.
struct KnownObjects {
  PyObject* dtype_numbers;
  PyObject* array_type;  // a subclass of ndarray
  PyObject* float64;
};

// Reads the arguments of a distribution's method, if they are all of the plainest kind: a shape,
// numbers or float64 arrays, a known dtype, and `out`. Without a shape or a dtype, the tensor gets
// that of `out`, where there is one. `tensor` has the defaults. It leaves no exception.
std::optional<TensorSpec> ReadPlainCall(TensorSpec tensor, PyObject* arguments, PyObject* keywords,
                                        const KnownObjects& known, const TensorSpec* out);

// From an int or a tuple of them.
bool ReadShape(PyObject* object, Shape& shape);

}  // namespace tensorand::python
