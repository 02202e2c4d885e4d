#include "kernels/builtin.h"

#include "absl/base/no_destructor.h"
#include "kernels/frameworks/streams.h"
#include "kernels/streams/native/stream.h"

namespace tensorand {

Registry MakeBuiltinRegistry() {
  Registry registry;
  native::Register(registry);
  frameworks::RegisterCinn(registry);
  frameworks::RegisterPaddleCpu(registry);
  frameworks::RegisterPaddleGpu(registry);
  frameworks::RegisterPaddleXpu(registry);
  frameworks::RegisterTorchCpu(registry);
  frameworks::RegisterTorchCuda(registry);
  return registry;
}

const Registry& BuiltinRegistry() {
  static const absl::NoDestructor<Registry> kRegistry(MakeBuiltinRegistry());
  return *kRegistry;
}

}  // namespace tensorand
