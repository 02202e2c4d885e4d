#include "kernels/tensor/geometry.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kernels/base/errors.h"

namespace tensorand {
namespace {

struct Card {
  std::string_view name;
  Geometry geometry;
  // The forms and memories that it is known to have that geometry with, each between spaces.
  std::string_view variants;
};

// A name keeps its geometry for good. One that is sold with several, such as a bare "h100", is left
// out. streams/rules_test.cc checks each against the card's CUDA cores and compute capability.
constexpr auto kCards = std::to_array<Card>({
    {"p100", {56, 2048}, " pcie sxm 12gb 16gb "},
    {"v100", {80, 2048}, " pcie sxm 16gb 32gb "},
    {"t4", {40, 1024}, " pcie 16gb "},
    {"a10", {72, 1536}, " pcie 24gb "},
    {"a10g", {80, 1536}, " pcie 24gb "},
    {"a30", {56, 2048}, " pcie 24gb "},
    {"a40", {84, 1536}, " pcie 48gb "},
    {"a100", {108, 2048}, " pcie sxm 40gb 80gb "},
    {"a800", {108, 2048}, " pcie sxm 40gb 80gb "},
    {"l4", {58, 1536}, " pcie 24gb "},
    {"l40", {142, 1536}, " pcie 48gb "},
    {"l40s", {142, 1536}, " pcie 48gb "},
    {"h20", {78, 2048}, " sxm 96gb "},
    {"h100-pcie", {114, 2048}, " pcie 80gb "},
    {"h100-sxm", {132, 2048}, " sxm 80gb "},
    {"h800-sxm", {132, 2048}, " sxm 80gb "},
    {"h200", {132, 2048}, " sxm 141gb "},
    {"gh200", {132, 2048}, " sxm 96gb 120gb 144gb 480gb "},
    {"b200", {148, 2048}, " sxm 180gb 192gb "},
    {"rtx2080ti", {68, 1024}, " pcie 11gb "},
    {"rtx3090", {82, 1536}, " pcie 24gb "},
    {"rtx4080", {76, 1536}, " pcie 16gb "},
    {"rtx4090", {128, 1536}, " pcie 24gb "},
    {"rtx5090", {170, 1536}, " pcie 32gb "},
    {"rtx-a6000", {84, 1536}, " pcie 48gb "},
    {"rtx6000-ada", {142, 1536}, " pcie 48gb "},
});

std::string Plain(std::string_view name) { return absl::StrReplaceAll(name, {{"-", ""}}); }

const Card* FindCard(std::string_view plain) {
  const auto* card =
      std::ranges::find(kCards, plain, [](const Card& known) { return Plain(known.name); });
  return card == kCards.end() ? nullptr : card;
}

struct CardName {
  std::string model;
  std::string_view form;                   // "sxm", "pcie" or empty
  std::vector<std::string_view> memories;  // as in "80gb"
};

// Reads a name as the driver says it: "nvidia a100-sxm4-80gb" is the model a100 in the form sxm. A
// word that is not known, such as "laptop" or "mig", stays in the model, which is then not found.
CardName ReadCardName(std::string_view text) {
  CardName name;
  for (const std::string_view word : absl::StrSplit(text, absl::ByAnyChar(" -_"))) {
    int gigabytes = 0;
    const bool is_memory =
        word.ends_with("gb") && absl::SimpleAtoi(word.substr(0, word.size() - 2), &gigabytes);
    if (word.starts_with("sxm") || word == "hbm3" || word == "hbm3e") {
      name.form = "sxm";  // Of the cards whose form matters, only that one has this memory.
    } else if (word == "pcie") {
      name.form = "pcie";
    } else if (is_memory) {
      name.memories.push_back(word);
    } else {
      name.model += absl::StrReplaceAll(
          word, {{"nvidia", ""}, {"geforce", ""}, {"tesla", ""}, {"generation", ""}});
    }
  }
  return name;
}

}  // namespace

absl::StatusOr<Geometry> ParseGeometry(std::string_view text) {
  const std::pair<std::string_view, std::string_view> halves =
      absl::StrSplit(text, absl::MaxSplits('x', 1));
  Geometry geometry;
  if (absl::SimpleAtoi(halves.first, &geometry.multiprocessors) &&
      absl::SimpleAtoi(halves.second, &geometry.threads)) {
    return geometry;
  }
  const auto [model, form, memories] = ReadCardName(text);
  for (const std::string& plain : {absl::StrCat(model, form), model}) {
    const Card* card = FindCard(plain);
    if (card == nullptr) continue;
    const auto is_known = [&](std::string_view word) {
      return word.empty() || absl::StrContains(card->variants, absl::StrCat(" ", word, " "));
    };
    if (is_known(form) && std::ranges::all_of(memories, is_known)) return card->geometry;
    return InvalidField("stream", Quoted(text), " is not a known variant of ", card->name,
                        "; give its multiprocessors and their threads, as in 108x2048");
  }
  std::vector<std::string_view> candidates;
  for (const char* other_form : {"pcie", "sxm"}) {
    if (const Card* card = FindCard(model + other_form)) candidates.push_back(card->name);
  }
  if (!candidates.empty()) {
    return InvalidField("stream", Quoted(text),
                        " is sold with more than one geometry; choose from ",
                        absl::StrJoin(candidates, ", "), ", or give the numbers");
  }
  const auto append_name = [](std::string* out, const Card& known) { out->append(known.name); };
  return InvalidField("stream", Quoted(text), " is not a geometry such as 132x2048, nor one of ",
                      absl::StrJoin(kCards, ", ", append_name));
}

absl::Status ValidateGeometry(const Geometry& geometry) {
  if (geometry.multiprocessors < 1 || geometry.multiprocessors > 4096 || geometry.threads < 256 ||
      geometry.threads > 4096) {
    return InvalidField("stream", "a geometry has 1 to 4096 multiprocessors of 256 to 4096 threads",
                        ", not ", geometry.multiprocessors, "x", geometry.threads);
  }
  return absl::OkStatus();
}

}  // namespace tensorand
