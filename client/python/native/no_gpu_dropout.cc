#include "client/python/native/module.h"

namespace tensorand::python {

void AddGpuDropout(nb::module_& module) {
  module.def("can_drop_on", [](int /*gpu*/) { return false; });
}

}  // namespace tensorand::python
