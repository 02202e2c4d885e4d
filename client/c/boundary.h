// What every function of the C interface does at its edge: no exception or null pointer may pass.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/c/tensorand_core.h"
#include "kernels/base/errors.h"
#include "kernels/tensor/shape.h"

namespace tensorand::c {

// A pointer that must not be null, unless it is to an empty array.
struct Required {
  template <typename T>
  Required(std::string_view name, T* pointer, size_t count = 1)
      : name(name), is_missing(pointer == nullptr && count > 0) {}

  std::string_view name;
  bool is_missing;
};

// Checks the pointers, runs `body`, and keeps its failure for tensorand_error_message.
tensorand_status Guard(std::initializer_list<Required> pointers,
                       absl::FunctionRef<absl::Status()> body) noexcept;

// For tensorand_free. A zero follows the bytes.
char* Copied(std::string_view bytes);

inline std::string_view OrEmpty(const char* text) { return text != nullptr ? text : ""; }

absl::StatusOr<Shape> ShapeOf(const int64_t* sizes, size_t rank);

}  // namespace tensorand::c
