// The extension module tensorand._kernels.

#include "client/python/native/cursor.h"
#include "client/python/native/gpu_dropout.h"
#include "client/python/native/word_feed.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming,
// misc-use-internal-linkage)
PyMODINIT_FUNC PyInit__kernels() {
  namespace python = tensorand::python;
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tensorand._kernels", nullptr, -1};
  python::Reference module(PyModule_Create(&definition));
  const bool filled = module && python::AddCursor(module.get()) == 0 &&
                      python::AddWordFeed(module.get()) == 0 &&
                      python::AddGpuDropout(module.get()) == 0;
  return filled ? module.release() : nullptr;
}
