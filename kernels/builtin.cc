#include "kernels/builtin.h"

#include "kernels/dispatch/backend.h"
#include "kernels/streams/cinn/stream.h"
#include "kernels/streams/jax/stream.h"
#include "kernels/streams/native/stream.h"
#include "kernels/streams/numpy/streams.h"
#include "kernels/streams/paddle/cpu_stream.h"
#include "kernels/streams/paddle/gpu_stream.h"
#include "kernels/streams/paddle/xpu_stream.h"
#include "kernels/streams/torch/cpu_stream.h"
#include "kernels/streams/torch/cuda_stream.h"
#include "kernels/streams/triton/stream.h"

namespace tensorand {

Registry MakeBuiltinRegistry() {
  Registry registry;
  native::Register(registry);
  frameworks::RegisterCinn(registry);
  frameworks::RegisterJax(registry);
  frameworks::RegisterNumpyAndPython(registry);
  frameworks::RegisterPaddleCpu(registry);
  frameworks::RegisterPaddleGpu(registry);
  frameworks::RegisterPaddleXpu(registry);
  frameworks::RegisterTorchCpu(registry);
  frameworks::RegisterTorchCuda(registry);
  frameworks::triton::Register(registry);
  for (const auto& backend : Backends()) backend->AddKernels(registry);
  return registry;
}

const Registry& BuiltinRegistry() {
  static const auto* const kRegistry = new Registry(MakeBuiltinRegistry());
  return *kRegistry;
}

}  // namespace tensorand
