// Marsaglia and Tsang's ziggurats, reading their words as NumPy's Generator does.
#pragma once

#include <cstddef>

#include "kernels/streams/engines/pcg.h"

namespace tensorand::frameworks {

// Real is float or double.
template <typename Real>
void FillStandardNormals(Pcg64& engine, Real* out, size_t count);

template <typename Real>
void FillStandardExponentials(Pcg64& engine, Real* out, size_t count);

}  // namespace tensorand::frameworks
