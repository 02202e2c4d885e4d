#pragma once

#include "client/python/native/python.h"

namespace tensorand::python {

// Adds the type Cursor and the function recipe_of.
int AddCursor(PyObject* module);

}  // namespace tensorand::python
