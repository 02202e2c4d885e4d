// NumPy's samplers as its x86-64 builds compute them, with nothing fused.
#pragma once

#include "kernels/streams/engines/pcg.h"
#include "kernels/streams/engines/sequence.h"
#include "kernels/streams/numpy/legacy_engine.h"

namespace tensorand::frameworks {

// Generator's methods.
FrameworkCall<Pcg64> MakeNumpyCall(const Uniform& uniform, DType dtype);
FrameworkCall<Pcg64> MakeNumpyCall(const RandInt& randint, DType dtype);
FrameworkCall<Pcg64> MakeNumpyCall(const Normal& normal, DType dtype);
FrameworkCall<Pcg64> MakeNumpyCall(const Exponential& exponential, DType dtype);
FrameworkCall<Pcg64> MakeNumpyCall(const RawBits& bits, DType dtype);

// RandomState's.
FrameworkCall<LegacyEngine> MakeLegacyCall(const Uniform& uniform, DType dtype);
FrameworkCall<LegacyEngine> MakeLegacyCall(const RandInt& randint, DType dtype);
FrameworkCall<LegacyEngine> MakeLegacyCall(const Normal& normal, DType dtype);
FrameworkCall<LegacyEngine> MakeLegacyCall(const Exponential& exponential, DType dtype);
FrameworkCall<LegacyEngine> MakeLegacyCall(const RawBits& bits, DType dtype);

}  // namespace tensorand::frameworks
