#include "kernels/streams/torch/generator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/streams/engines/library_math.h"

namespace tensorand::frameworks {
namespace {

constexpr size_t kStateWords = Twister32::kStateWords;

struct [[gnu::packed]] SavedSpares {
  double normal;
  float float_normal;
  uint8_t has_normal;
  uint8_t has_float_normal;
};

struct TorchBytes {
  uint64_t seed;
  int32_t left;
  int32_t seeded;
  uint64_t next;
  std::array<uint64_t, kStateWords> words;
  // The older form keeps the spare normal as a fraction of a turn and a radius.
  double older_turn;
  double normal;
  double older_radius;
  int32_t has_normal;
  int32_t padding;
  // The older form ends here.
  float float_normal;
  uint8_t has_float_normal;
  std::array<uint8_t, 3> end_padding;
};
constexpr size_t kOlderBytes = offsetof(TorchBytes, float_normal);
static_assert(sizeof(TorchBytes) == 5056 && kOlderBytes == 5048);

TorchGenerator Seeded(uint64_t seed) { return {Twister32(static_cast<uint32_t>(seed))}; }

absl::StatusOr<TorchGenerator> WithSpares(const Twister32& twister, const SavedSpares& spares) {
  TorchGenerator generator{twister};
  if (spares.has_normal != 0) generator.spare_normal = double{spares.normal};
  if (spares.has_float_normal != 0) generator.spare_float_normal = float{spares.float_normal};
  if (!std::isfinite(generator.spare_normal.value_or(0)) ||
      !std::isfinite(generator.spare_float_normal.value_or(0))) {
    return InvalidField("engine", "its spare normal is not finite");
  }
  return generator;
}

// For TorchBytes or a TorchEngine.
template <typename Form>
absl::StatusOr<Twister32> TwisterOf(const Form& torch, const Twister32::StateWords& words) {
  const bool renews = torch.left == 1 && torch.next <= kStateWords;
  const bool midway = torch.left > 1 && std::cmp_less_equal(torch.left, kStateWords) &&
                      torch.next == kStateWords + 1 - torch.left;
  if (!torch.seeded || !(renews || midway)) {
    return InvalidField("engine", "is not one that PyTorch's generator can be in");
  }
  return Twister32::FromWords(words, renews ? kStateWords : torch.next);
}

State StateOf(const StreamId& stream, uint64_t seed, const TorchGenerator& generator) {
  // Seeding is slow, and the first word rules out nearly every other state.
  const bool is_as_seeded =
      generator.twister.words().front() == static_cast<uint32_t>(seed) && generator == Seeded(seed);
  return {stream, seed, {.engine = is_as_seeded ? "" : generator.Save()}};
}

absl::StatusOr<TorchGenerator> Read(const TorchBytes& torch, bool older) {
  Twister32::StateWords words;
  std::ranges::transform(torch.words, words.begin(),
                         [](uint64_t word) { return static_cast<uint32_t>(word); });
  TENSORAND_ASSIGN_OR_RETURN(const Twister32 twister, TwisterOf(torch, words));

  SavedSpares spares{torch.normal, torch.float_normal, torch.has_normal != 0,
                     torch.has_float_normal};
  if (older && torch.has_normal != 0) {
    if (!(torch.older_turn >= 0 && torch.older_turn <= 1)) {
      return InvalidField("engine", "its spare normal has no valid angle");
    }
    spares.normal = torch.older_radius * SinCos(2 * std::numbers::pi * torch.older_turn).sine;
  }
  return WithSpares(twister, spares);
}

}  // namespace

absl::StatusOr<TorchGenerator> TorchGenerator::At(const State& state) {
  const auto& [offset, engine] = state.position;
  absl::StatusOr<TorchGenerator> generator = engine.empty() ? Seeded(state.seed) : Load(engine);
  if (generator.ok()) generator->Skip(offset);
  return generator;
}

absl::StatusOr<TorchGenerator> TorchGenerator::Load(std::string_view saved) {
  constexpr size_t kBytes = Twister32::kSavedBytes + sizeof(SavedSpares);
  if (saved.size() != kBytes) {
    return InvalidField("engine", "must have ", kBytes, " bytes, not ", saved.size());
  }
  const absl::StatusOr<Twister32> twister =
      Twister32::Load(saved.substr(0, Twister32::kSavedBytes));
  TENSORAND_RETURN_IF_ERROR(twister.status());
  SavedSpares spares{};
  std::memcpy(&spares, &saved[Twister32::kSavedBytes], sizeof spares);
  return WithSpares(*twister, spares);
}

std::string TorchGenerator::Save() const {
  const SavedSpares spares{spare_normal.value_or(0), spare_float_normal.value_or(0),
                           spare_normal.has_value(), spare_float_normal.has_value()};
  return twister.Save().append(reinterpret_cast<const char*>(&spares), sizeof spares);
}

absl::StatusOr<State> TorchEngine::StateOn(const StreamId& stream) const {
  const absl::StatusOr<Twister32> twister = TwisterOf(*this, words);
  TENSORAND_RETURN_IF_ERROR(twister.status());
  return StateOf(stream, seed, {*twister, has_normal ? std::optional(normal) : std::nullopt});
}

absl::Status TorchEngine::Take(const State& state) {
  if (state.position == Position{}) return absl::OkStatus();
  const absl::StatusOr<TorchGenerator> generator = TorchGenerator::At(state);
  TENSORAND_RETURN_IF_ERROR(generator.status());
  words = generator->twister.words();
  next = generator->twister.next();
  left = static_cast<int32_t>(kStateWords + 1 - next);
  normal = generator->spare_normal.value_or(0);
  has_normal = generator->spare_normal.has_value();
  return absl::OkStatus();
}

absl::StatusOr<std::string> EncodeTorchCpuState(const State& state) {
  TENSORAND_ASSIGN_OR_RETURN(const TorchGenerator generator, TorchGenerator::At(state));
  const uint32_t next = generator.twister.next();
  TorchBytes torch{
      .seed = state.seed,
      .left = static_cast<int32_t>(kStateWords + 1 - next),
      .seeded = 1,
      .next = state.position == Position{} ? 0 : next,
      .normal = generator.spare_normal.value_or(0),
      .has_normal = generator.spare_normal.has_value(),
      .float_normal = generator.spare_float_normal.value_or(0),
      .has_float_normal = generator.spare_float_normal.has_value(),
  };
  if (next == 0) return InvalidField("engine", "PyTorch's bytes cannot hold one that is at word 0");
  std::ranges::copy(generator.twister.words(), torch.words.begin());
  return std::string(reinterpret_cast<const char*>(&torch), sizeof torch);
}

absl::StatusOr<State> DecodeTorchCpuState(const StreamId& stream, std::string_view bytes) {
  if (bytes.size() != sizeof(TorchBytes) && bytes.size() != kOlderBytes) {
    return InvalidField("data", "has ", bytes.size(), " bytes, but torch.get_rng_state() returns ",
                        sizeof(TorchBytes));
  }
  TorchBytes torch{};
  std::memcpy(&torch, bytes.data(), bytes.size());
  const absl::StatusOr<TorchGenerator> generator = Read(torch, bytes.size() == kOlderBytes);
  if (!generator.ok()) return Prefixed("data: ", generator.status());
  return StateOf(stream, torch.seed, *generator);
}

}  // namespace tensorand::frameworks
