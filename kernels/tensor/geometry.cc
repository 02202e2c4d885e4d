#include "kernels/tensor/geometry.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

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
};

// A name keeps its geometry for good. One that is sold with several, such as a bare "h100", is left
// out. streams/rules_test.cc checks each against the card's CUDA cores and compute capability.
constexpr auto kCards = std::to_array<Card>({
    {"p100", {56, 2048}},      {"v100", {80, 2048}},         {"t4", {40, 1024}},
    {"a10", {72, 1536}},       {"a10g", {80, 1536}},         {"a30", {56, 2048}},
    {"a40", {84, 1536}},       {"a100", {108, 2048}},        {"a800", {108, 2048}},
    {"l4", {58, 1536}},        {"l40", {142, 1536}},         {"l40s", {142, 1536}},
    {"h20", {78, 2048}},       {"h100-pcie", {114, 2048}},   {"h100-sxm", {132, 2048}},
    {"h800-sxm", {132, 2048}}, {"h200", {132, 2048}},        {"gh200", {132, 2048}},
    {"b200", {148, 2048}},     {"rtx2080ti", {68, 1024}},    {"rtx3090", {82, 1536}},
    {"rtx4080", {76, 1536}},   {"rtx4090", {128, 1536}},     {"rtx5090", {170, 1536}},
    {"rtx-a6000", {84, 1536}}, {"rtx6000-ada", {142, 1536}},
});

std::string Plain(std::string_view name) { return absl::StrReplaceAll(name, {{"-", ""}}); }

const Card* FindCard(std::string_view plain) {
  const auto* card =
      std::ranges::find(kCards, plain, [](const Card& known) { return Plain(known.name); });
  return card == kCards.end() ? nullptr : card;
}

struct CardName {
  std::string model;
  std::string_view form;  // "sxm", "pcie" or empty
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
    } else if (!is_memory) {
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
  const auto [model, form] = ReadCardName(text);
  for (const std::string& plain : {absl::StrCat(model, form), model}) {
    if (const Card* card = FindCard(plain)) return card->geometry;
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
