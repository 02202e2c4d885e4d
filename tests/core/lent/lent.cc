// Has no Abseil of its own, and uses the SDK's by the usual names.
#include <iostream>

#include "absl/base/call_once.h"
#include "absl/container/flat_hash_map.h"
#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "tensorand/local.h"

namespace tr = tensorand::client;

ABSL_CONST_INIT absl::once_flag once;

int main() {
  absl::flat_hash_map<std::string, absl::StatusOr<tr::State>> states;
  absl::call_once(
      once, [&] { states["card"] = tr::SeededState({.seed = 42, .stream = "torch-cuda:a100"}); });
  CHECK_OK(states["card"]);
  for (int draw = 0; draw < 2; ++draw) {
    const tr::Recipe recipe = tr::ReserveLocally({tr::Normal{}, {4}}, *states["card"]).value();
    const tr::Tensor tensor = tr::ExpandLocally(recipe).value();
    const std::span<float> noise = tensor.View<float>().value();
    std::cout << absl::StrFormat("%.4f %.4f %.4f %.4f\n", noise[0], noise[1], noise[2], noise[3]);
  }
}
