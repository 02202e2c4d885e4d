// The state of PyTorch's CPU generator, and its forms in bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/streams/engines/twister.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks {

struct TorchGenerator {
  using Word = uint32_t;

  // Where a valid state is.
  static absl::StatusOr<TorchGenerator> At(const State& state);

  // As Position::engine: the twister, then the spare normals as a double and a float, then a byte
  // for each that says whether it is there.
  static absl::StatusOr<TorchGenerator> Load(std::string_view saved);
  std::string Save() const;

  void Fill(Word* out, size_t count) { twister.Fill(out, count); }
  void Skip(uint64_t count) { twister.Skip(count); }

  bool operator==(const TorchGenerator&) const = default;

  Twister32 twister;
  // Normals come in pairs, and the second waits here for the next call.
  std::optional<double> spare_normal;
  // No draw here uses this one; it is carried for the PyTorch operations that do.
  std::optional<float> spare_float_normal;
};

// The same as it lies in the memory of PyTorch's own generator.
struct TorchEngine {
  // The spare float normal is no part of that state. Take goes on to a later state of the same
  // seed.
  absl::StatusOr<State> StateOn(const StreamId& stream) const;
  absl::Status Take(const State& state);

  uint64_t seed;
  int32_t left;  // one more than the words that can be read before they are renewed
  bool seeded;
  uint32_t next;
  Twister32::StateWords words;
  alignas(8) uint32_t float_normal_bits;
  bool has_float_normal;
  double normal;
  bool has_normal;
};

// Between a state and what torch.get_rng_state() returns.
absl::StatusOr<std::string> EncodeTorchCpuState(const State& state);
absl::StatusOr<State> DecodeTorchCpuState(const StreamId& stream, std::string_view bytes);

}  // namespace tensorand::frameworks
