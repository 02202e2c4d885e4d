#include "kernels/tensor/geometry.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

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
// out. frameworks/rules_test.cc checks each against the card's CUDA cores and compute capability.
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

// So that "nvidia geforce rtx 4090", as the driver says it, is rtx4090.
std::string Plain(std::string_view name) {
  return absl::StrReplaceAll(
      name, {{" ", ""}, {"-", ""}, {"_", ""}, {"nvidia", ""}, {"geforce", ""}, {"tesla", ""}});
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
  const auto* card =
      std::ranges::find(kCards, Plain(text), [](const Card& known) { return Plain(known.name); });
  if (card != kCards.end()) return card->geometry;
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
