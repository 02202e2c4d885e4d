// The engine at the start of a recipe.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <string_view>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/pcg.h"
#include "kernels/streams/numpy/legacy_engine.h"
#include "kernels/tensor/recipe.h"

namespace tensorand::frameworks {

inline constexpr std::string_view kPython = "python";

// It reads no further than the PCG64, which a seed sequence may follow.
inline absl::StatusOr<Pcg64> GeneratorAt(const Recipe& recipe) {
  const std::string_view saved = recipe.start.position.engine;
  absl::StatusOr<Pcg64> engine =
      saved.empty() ? Pcg64(recipe.start.seed) : Pcg64::Load(saved.substr(0, Pcg64::kSavedBytes));
  if (engine.ok()) engine->Skip(recipe.start.position.offset);
  return engine;
}

// RandomState seeds itself from a number in one way, and Python from the array of its words.
inline LegacyEngine SeededTwister(const State& state) {
  if (state.stream.name != kPython) return LegacyEngine(state.seed);
  const auto words = std::bit_cast<std::array<uint32_t, 2>>(state.seed);
  return LegacyEngine(std::span(words).first(words[1] == 0 ? 1 : 2));
}

inline absl::StatusOr<LegacyEngine> TwisterAt(const Recipe& recipe) {
  const auto& [offset, saved] = recipe.start.position;
  absl::StatusOr<LegacyEngine> engine =
      saved.empty() ? SeededTwister(recipe.start) : LegacyEngine::Load(saved);
  if (engine.ok()) engine->Skip(offset);
  return engine;
}

}  // namespace tensorand::frameworks
