#pragma once

#include "client/python/native/python.h"

namespace tensorand::python {

// Adds the type WordFeed. tensorand/_extension.py describes it.
int AddWordFeed(PyObject* module);

}  // namespace tensorand::python
