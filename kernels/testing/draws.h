// Draws for the kernels' tests, without GoogleTest. These helpers throw if the product refuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/builtin.h"
#include "kernels/dispatch/devices.h"
#include "kernels/dispatch/expansion.h"

namespace tensorand::test {

using Bytes = std::vector<std::byte>;

Devices& TestDevices();

// Null where there is none.
Device* Gpu();

State Seeded(uint64_t seed, std::string_view stream = "native");

// Plans a draw and moves the state past it.
Recipe Reserve(State& state, const TensorSpec& tensor, const PlanOptions& options = {});
// The same, or else the recipe of a draw that an earlier release made, and that still expands.
Recipe ReserveEvenIfWithdrawn(State& state, const TensorSpec& tensor, const PlanOptions& options);

Expansion Prepare(const Recipe& recipe, const Selection& selection = All{},
                  Device* device = nullptr);
Bytes Expand(const Recipe& recipe, const Selection& selection = All{}, Device* device = nullptr);

// The first draw from `state`, on the CPU.
Bytes Draw(State state, const TensorSpec& tensor, const Selection& selection = All{});
std::vector<double> DrawValues(const State& state, const TensorSpec& tensor,
                               const Selection& selection = All{});

// A complex element gives two values.
std::vector<double> Values(const Bytes& bytes, DType dtype);

template <typename T>
std::span<const T> View(const Bytes& bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

std::string Sha256(const Bytes& bytes);

// Runs `body` once on each instruction set that this CPU has, with its name.
void OnEachCpuTarget(absl::FunctionRef<void(std::string_view)> body);

}  // namespace tensorand::test
