#pragma once

#include "kernels/dispatch/registry.h"

namespace tensorand::frameworks {

// jax.random with its default keys. The seed is the key's two words, high first.
void RegisterJax(Registry& registry);

}  // namespace tensorand::frameworks
