#include "kernels/testing/draws.h"

#include <openssl/sha.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "hwy/targets.h"

namespace tensorand::test {

Devices& TestDevices() {
  static Devices devices(4);
  return devices;
}

Device* Gpu() { return TestDevices().Find({std::string(kGpuKind), 0}).value_or(nullptr); }

State Seeded(uint64_t seed, std::string_view stream) {
  return {.stream = BuiltinRegistry().ParseStream(stream).value(), .seed = seed};
}

Recipe Reserve(State& state, const TensorSpec& tensor, const PlanOptions& options) {
  const Registry& registry = BuiltinRegistry();
  Recipe recipe = registry.Plan(state, tensor, options).value();
  state.position = registry.FindStream(state.stream).value()->Advance(state, recipe, {}).value();
  return recipe;
}

Recipe ReserveEvenIfWithdrawn(State& state, const TensorSpec& tensor, const PlanOptions& options) {
  const Registry& registry = BuiltinRegistry();
  if (registry.Plan(state, tensor, options).ok()) return Reserve(state, tensor, options);
  Recipe stored{state, tensor};
  if (const absl::Status valid = registry.Validate(stored); !valid.ok()) {
    throw std::runtime_error(valid.ToString());
  }
  state.position = registry.FindStream(state.stream).value()->Advance(state, stored, {}).value();
  return stored;
}

Expansion Prepare(const Recipe& recipe, const Selection& selection, Device* device) {
  Device& cpu = TestDevices().cpu();
  const Target target{device != nullptr ? *device : cpu, cpu, /*allow_fallback=*/false};
  Region region = Region::Resolve(recipe.tensor.shape, selection).value();
  return Expansion::Create(BuiltinRegistry(), recipe, std::move(region), target).value();
}

Bytes Expand(const Recipe& recipe, const Selection& selection, Device* device) {
  Expansion expansion = Prepare(recipe, selection, device);
  // Poisoned, so that an element left unwritten shows.
  Bytes bytes(ElementCount(expansion.shape()) * SizeOf(recipe.tensor.dtype), std::byte{0xA5});
  if (const absl::Status read = expansion.Read(0, bytes); !read.ok()) {
    throw std::runtime_error(read.ToString());
  }
  return bytes;
}

Bytes Draw(State state, const TensorSpec& tensor, const Selection& selection) {
  return Expand(Reserve(state, tensor), selection);
}

std::vector<double> DrawValues(const State& state, const TensorSpec& tensor,
                               const Selection& selection) {
  return Values(Draw(state, tensor, selection), tensor.dtype);
}

std::vector<double> Values(const Bytes& bytes, DType dtype) {
  std::vector<double> values;
  VisitDType(dtype, [&]<typename T>(T) {
    for (const T& element : View<T>(bytes)) {
      if constexpr (IsComplex(DTypeOf<T>())) {
        values.insert(values.end(), {element.real(), element.imag()});
      } else {
        values.push_back(static_cast<double>(static_cast<Wide<T>>(element)));
      }
    }
  });
  return values;
}

std::string Sha256(const Bytes& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

void OnEachCpuTarget(absl::FunctionRef<void(std::string_view)> body) {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    body(hwy::TargetName(target));
  }
}

}  // namespace tensorand::test
