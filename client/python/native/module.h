// The parts of the extension module. tensorand/_core/_kernels.pyi describes it for Python.
#pragma once

#include <nanobind/nanobind.h>

namespace tensorand::python {

namespace nb = nanobind;

// tensorand._core._native, which makes the SDK's own messages and exceptions.
nb::handle Sdk();

void AddGenerator(nb::module_& module);
void AddGpuDropout(nb::module_& module);
void AddTorchCalls(nb::module_& module);
void AddWordFeed(nb::module_& module);

}  // namespace tensorand::python
