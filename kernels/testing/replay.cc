#include "kernels/testing/replay.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernels/testing/draws.h"

namespace tensorand::test {
namespace {

std::string Mismatch(const VectorDraw& draw, const Bytes& bytes) {
  const Bytes first(bytes.begin(), bytes.begin() + std::min<ptrdiff_t>(256, std::ssize(bytes)));
  std::vector<double> head = Values(first, draw.tensor.dtype);
  head.resize(std::min(head.size(), draw.head.size()));
  const auto near = [&](double a, double b) { return a == b || std::abs(a - b) <= draw.atol; };
  if (!std::ranges::equal(head, draw.head, near)) {
    return absl::StrCat("begins ", absl::StrJoin(head, ", "), ", not ",
                        absl::StrJoin(draw.head, ", "));
  }
  const bool binds = draw.hash_binds != "libm";
  return binds && !draw.sha256.empty() && Sha256(bytes) != draw.sha256 ? "has another hash" : "";
}

}  // namespace

std::vector<std::string> Replay(const VectorCase& vectors, Device* gpu) {
  std::vector<std::string> mismatches;
  State state = Seeded(vectors.seed, vectors.stream);
  int number = 0;
  for (VectorDraw draw : vectors.draws) {
    const bool hardware = draw.hash_binds == "gpu" || draw.hash_binds == "hardware";
    draw.options.arithmetic = hardware ? Arithmetic::kHardware : Arithmetic::kPortable;
    const Recipe recipe = ReserveEvenIfWithdrawn(state, draw.tensor, draw.options);
    Device* device = BuiltinRegistry().FindKernel(recipe, kCudaBackend) != nullptr ? gpu : nullptr;
    const std::string why = Mismatch(draw, Expand(recipe, draw.selection, device));
    if (!why.empty())
      mismatches.push_back(absl::StrCat(vectors.name, ", draw ", number, ": ", why));
    ++number;
  }
  return mismatches;
}

}  // namespace tensorand::test
