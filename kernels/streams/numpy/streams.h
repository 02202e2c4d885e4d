#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

// `numpy` is numpy.random.default_rng(seed), and `numpy-legacy` is RandomState(seed).
void RegisterNumpy(Registry& registry);

}  // namespace tensorand::frameworks
