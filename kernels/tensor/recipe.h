// States and recipes: the values that fix which bits a draw gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/tensor/tensor_spec.h"

namespace tensorand {

// What a framework's GPU numbers depend on: multiprocessors, and resident threads on each.
struct Geometry {
  int32_t multiprocessors = 0;
  int32_t threads = 0;

  bool operator==(const Geometry&) const = default;
};

// An algorithm, pinned for good. ParseStream in registry.h makes one from text.
struct StreamId {
  std::string name = "native";
  std::string release;  // of the framework; empty for `native`
  std::optional<Geometry> geometry;

  bool operator==(const StreamId&) const = default;
};

// As in "torch-cuda@2.11:132x2048".
std::string ToString(const StreamId& stream);

// A place in a stream. The default is where every stream begins.
struct Position {
  // The counter of a counter-based stream. For a sequential one, words to pass over.
  uint64_t offset = 0;
  // A sequential stream's engine; empty while it is as the seed left it.
  std::string engine;

  bool operator==(const Position&) const = default;
};

struct State {
  StreamId stream;
  uint64_t seed = 0;
  Position position;

  bool operator==(const State&) const = default;
};

enum class Arithmetic : uint8_t {
  kPortable,  // the same bits on every device
  kHardware,  // the framework's own: an NVIDIA GPU's approximations, or glibc's
};

// Determines one tensor for ever.
struct Recipe {
  State start;
  TensorSpec tensor;
  Arithmetic arithmetic = Arithmetic::kPortable;
  // `start.seed` is a framework's per-call seed, which takes another path than a generator's.
  bool op_seeded = false;
};

}  // namespace tensorand
