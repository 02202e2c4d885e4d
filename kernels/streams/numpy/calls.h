// NumPy's samplers as its x86-64 builds compute them, with nothing fused.
#pragma once

#include "kernels/streams/engines/pcg.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/numpy/legacy_engine.h"

namespace tensorand::frameworks {

// For any distribution of the stream but the permutation. The engine chooses between Generator's
// methods and RandomState's.
FrameworkCall<Pcg64> MakeNumpyCall(const TensorSpec& tensor, const Pcg64& engine);
FrameworkCall<LegacyEngine> MakeNumpyCall(const TensorSpec& tensor, const LegacyEngine& engine);

}  // namespace tensorand::frameworks
