#include "client/python/native/gpu_dropout.h"

namespace tensorand::python {

int AddGpuDropout(PyObject* module) {
  const auto never = +[](PyObject* /*module*/, PyObject* /*gpu*/) { return PyBool_FromLong(0); };
  static std::array functions = {PyMethodDef{"can_drop_on", never, METH_O, nullptr}, PyMethodDef{}};
  return PyModule_AddFunctions(module, functions.data());
}

}  // namespace tensorand::python
