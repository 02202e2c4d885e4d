#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

// `numpy` is numpy.random.default_rng(seed), `numpy-legacy` is RandomState(seed), and `python` is
// random.Random(seed), whose engine RandomState has too.
void RegisterNumpyAndPython(Registry& registry);

}  // namespace tensorand::frameworks
