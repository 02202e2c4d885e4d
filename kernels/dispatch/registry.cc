#include "kernels/dispatch/registry.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kernels/base/choices.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/geometry.h"

namespace tensorand {

namespace {

absl::Status CheckState(const Stream& stream, const State& state) {
  const StreamTraits& traits = stream.traits();
  if (state.seed <= traits.greatest_seed) return stream.ValidatePosition(state.position);
  return InvalidField("seed", traits.name, " takes seeds up to ", traits.greatest_seed);
}

}  // namespace

size_t Registry::HashOfKey::operator()(const KernelKey& key) const {
  const std::hash<std::string_view> hash;
  return hash(key.stream) + 31 * hash(key.distribution) + static_cast<size_t>(key.dtype);
}

void Registry::AddStream(std::unique_ptr<const Stream> stream) {
  const StreamTraits& traits = stream->traits();
  Releases& releases = streams_[traits.name];
  if (traits.pinned != releases.empty()) {
    throw std::logic_error(absl::StrCat(traits.name, " needs one pinned release, first"));
  }
  for (const auto& other : releases) {
    if (other->traits().release == traits.release)
      throw std::logic_error(stream->key() + " is there already");
  }
  releases.push_back(std::move(stream));
}

void Registry::AddKernels(std::string_view stream, std::string_view distribution,
                          std::span<const DType> dtypes, std::string_view backend,
                          const KernelFactory& factory) {
  for (const DType dtype : dtypes) {
    kernels_[{stream, distribution, dtype, backend}] = factory;
  }
}

absl::StatusOr<StreamId> Registry::ParseStream(std::string_view text) const {
  const std::string lowered = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (lowered.empty()) return StreamId{};
  using Halves = std::pair<std::string_view, std::string_view>;
  const auto [pinned, geometry] = Halves(absl::StrSplit(lowered, absl::MaxSplits(':', 1)));
  const auto [name, release] = Halves(absl::StrSplit(pinned, absl::MaxSplits('@', 1)));
  TENSORAND_ASSIGN_OR_RETURN(const Releases* releases, FindReleases(name));
  const std::string_view pinned_release = releases->front()->traits().release;
  StreamId id{std::string(name), std::string(release.empty() ? pinned_release : release)};
  if (!geometry.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(id.geometry, ParseGeometry(geometry));
  }
  TENSORAND_RETURN_IF_ERROR(FindStream(id).status());
  return id;
}

absl::StatusOr<const Registry::Releases*> Registry::FindReleases(std::string_view name) const {
  if (const auto found = streams_.find(name); found != streams_.end()) return &found->second;
  const auto names = std::views::keys(streams_);
  return NotOneOf("stream", name, std::vector(names.begin(), names.end()));
}

absl::StatusOr<const Stream*> Registry::FindStream(const StreamId& id) const {
  TENSORAND_ASSIGN_OR_RETURN(const Releases* releases, FindReleases(id.name));
  const auto release_of = [](const auto& stream) { return stream->traits().release; };
  const auto found = std::ranges::find(*releases, id.release, release_of);
  if (found == releases->end()) {
    const auto append = [&](std::string* out, const auto& stream) {
      out->append(ToString(StreamId{id.name, std::string(release_of(stream))}));
    };
    return InvalidField("stream", id.name, " has no release ", Quoted(id.release), "; there is ",
                        absl::StrJoin(*releases, ", ", append));
  }
  const Stream* stream = found->get();
  const StreamTraits& traits = stream->traits();
  if (traits.needs_geometry && !id.geometry) {
    return InvalidField("stream", id.name, " depends on the card; name one, as in ", id.name,
                        ":a100 or ", id.name, ":108x2048");
  }
  if (id.geometry) {
    if (!traits.needs_geometry) return InvalidField("stream", id.name, " takes no geometry");
    TENSORAND_RETURN_IF_ERROR(ValidateGeometry(*id.geometry));
  }
  return stream;
}

const KernelFactory* Registry::FindKernel(const Recipe& recipe, std::string_view backend) const {
  const absl::StatusOr<const Stream*> stream = FindStream(recipe.start.stream);
  if (!stream.ok()) return nullptr;
  const bool is_plugin = backend != kCpuBackend && backend != kCudaBackend;
  if (is_plugin && !recipe.tensor.operands.empty()) return nullptr;
  const auto found = kernels_.find(
      {(*stream)->key(), Name(recipe.tensor.distribution), recipe.tensor.dtype, backend});
  return found == kernels_.end() ? nullptr : &found->second;
}

std::vector<KernelKey> Registry::Kernels() const {
  const auto keys = std::views::keys(kernels_);
  std::vector<KernelKey> sorted(keys.begin(), keys.end());
  std::ranges::sort(sorted);
  return sorted;
}

// The CPU has every combination that any back end has, so its kernels say what a stream supports.
absl::Status Registry::CheckSupported(std::string_view stream, const TensorSpec& tensor) const {
  const std::string_view distribution = Name(tensor.distribution);
  if (kernels_.contains({stream, distribution, tensor.dtype, kCpuBackend})) return absl::OkStatus();
  std::set<std::string_view> distributions;
  std::vector<std::string_view> dtypes;
  for (const KernelKey& key : Kernels()) {
    if (key.stream != stream || key.backend != kCpuBackend) continue;
    distributions.insert(key.distribution);
    if (key.distribution == distribution) dtypes.push_back(Name(key.dtype));
  }
  if (dtypes.empty()) {
    return InvalidField("distribution", stream, " has no ", distribution, "; it has ",
                        absl::StrJoin(distributions, ", "));
  }
  return InvalidField("dtype", stream, " has no ", distribution, " in ", Name(tensor.dtype),
                      "; it has ", absl::StrJoin(dtypes, ", "));
}

absl::Status Registry::Validate(const State& state) const {
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, FindStream(state.stream));
  return CheckState(*stream, state);
}

absl::StatusOr<State> Registry::Seed(std::string_view stream, std::optional<uint64_t> number,
                                     std::span<const uint32_t> words) const {
  if (!number && words.empty()) return InvalidField("seed", "is required");
  if (number && !words.empty()) return InvalidField("seed_words", "cannot be given with a seed");
  if (words.size() > kMostSeedWords) {
    return InvalidField("seed", words.size(), " words are above the limit of ", kMostSeedWords);
  }
  TENSORAND_ASSIGN_OR_RETURN(const StreamId id, ParseStream(stream));
  TENSORAND_ASSIGN_OR_RETURN(const Stream* found, FindStream(id));
  TENSORAND_ASSIGN_OR_RETURN(State state,
                             number ? found->Seed(id, *number) : found->SeedWords(id, words));
  TENSORAND_RETURN_IF_ERROR(CheckState(*found, state));
  return state;
}

absl::Status Registry::CheckCommon(const Stream& stream, const Recipe& recipe) const {
  const StreamTraits& traits = stream.traits();
  TENSORAND_RETURN_IF_ERROR(CheckState(stream, recipe.start));
  TENSORAND_RETURN_IF_ERROR(CheckSupported(stream.key(), recipe.tensor));
  TENSORAND_RETURN_IF_ERROR(tensorand::Validate(recipe.tensor));
  if (!recipe.tensor.operands.empty() &&
      stream.OperandUseOf(recipe.tensor) == OperandUse::kRefused) {
    const bool on_native = !NativeDTypesOf(recipe.tensor.distribution).empty();
    return InvalidField(recipe.tensor.operands.front().parameter, "must be one number on ",
                        traits.name, on_native ? "; the native stream takes tensors" : "");
  }
  if (recipe.op_seeded && !traits.takes_op_seed) {
    return InvalidField("op_seed", traits.name, " has no op seeds; give a seed instead");
  }
  return absl::OkStatus();
}

absl::Status Registry::Validate(const Recipe& recipe) const {
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, FindStream(recipe.start.stream));
  TENSORAND_RETURN_IF_ERROR(CheckCommon(*stream, recipe));
  return stream->Validate(recipe);
}

absl::StatusOr<Recipe> Registry::Plan(const State& state, const TensorSpec& tensor,
                                      const PlanOptions& options) const {
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, FindStream(state.stream));
  Recipe recipe{.start = state, .tensor = tensor, .op_seeded = options.op_seed.has_value()};
  if (options.default_dtype) recipe.tensor.dtype = stream->DefaultDType(tensor.distribution);
  TENSORAND_RETURN_IF_ERROR(CheckCommon(*stream, recipe));
  recipe.op_seeded = false;
  TENSORAND_RETURN_IF_ERROR(stream->Resolve(options, recipe));
  TENSORAND_RETURN_IF_ERROR(stream->Validate(recipe));
  return recipe;
}

absl::StatusOr<std::string> Registry::EncodeFrameworkState(const State& state) const {
  TENSORAND_ASSIGN_OR_RETURN(const Stream* stream, FindStream(state.stream));
  return stream->EncodeFrameworkState(state);
}

absl::StatusOr<State> Registry::DecodeFrameworkState(std::string_view stream,
                                                     std::string_view bytes) const {
  TENSORAND_ASSIGN_OR_RETURN(const StreamId id, ParseStream(stream));
  TENSORAND_ASSIGN_OR_RETURN(const Stream* found, FindStream(id));
  TENSORAND_ASSIGN_OR_RETURN(State state, found->DecodeFrameworkState(id, bytes));
  TENSORAND_RETURN_IF_ERROR(Validate(state));
  return state;
}

}  // namespace tensorand
