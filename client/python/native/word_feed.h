#pragma once

#include "client/python/native/python.h"

namespace tensorand::python {

// Adds the type WordFeed.
int AddWordFeed(PyObject* module);

}  // namespace tensorand::python
