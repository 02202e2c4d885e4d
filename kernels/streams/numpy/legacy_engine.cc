#include "kernels/streams/numpy/legacy_engine.h"

#include <cmath>
#include <cstring>

#include "kernels/base/errors.h"

namespace tensorand::frameworks {
namespace {

struct [[gnu::packed]] SavedSpare {
  uint32_t is_there;
  double normal;
};

}  // namespace

absl::StatusOr<LegacyEngine> LegacyEngine::Load(std::string_view saved) {
  constexpr size_t kBytes = Twister32::kSavedBytes + sizeof(SavedSpare);
  if (saved.size() != kBytes) {
    return InvalidField("engine", "must have ", kBytes, " bytes, not ", saved.size());
  }
  TENSORAND_ASSIGN_OR_RETURN(const Twister32 twister,
                             Twister32::Load(saved.substr(0, Twister32::kSavedBytes)));
  SavedSpare spare{};
  std::memcpy(&spare, &saved[Twister32::kSavedBytes], sizeof spare);
  LegacyEngine engine(twister);
  if (spare.is_there != 0) engine.spare_normal = double{spare.normal};
  if (std::isfinite(engine.spare_normal.value_or(0))) return engine;
  return InvalidField("engine", "its spare normal is not finite");
}

std::string LegacyEngine::Save() const {
  const SavedSpare spare{spare_normal.has_value(), spare_normal.value_or(0)};
  return twister.Save().append(reinterpret_cast<const char*>(&spare), sizeof spare);
}

}  // namespace tensorand::frameworks
