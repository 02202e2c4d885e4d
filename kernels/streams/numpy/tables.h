#pragma once

#include "kernels/streams/engines/stream_table.h"

namespace tensorand::frameworks {

// NumPy 2.5 changed Generator's binomial and multinomial, and RandomState's multinomial.
enum class NumpyRelease : bool { k24, k25 };

Table GeneratorTable(NumpyRelease release);
Table RandomStateTable(NumpyRelease release);

// Of the standard library's random module, which has RandomState's engine and fractions.
Table PythonTable();

}  // namespace tensorand::frameworks
