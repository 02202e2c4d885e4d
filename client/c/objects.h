// What the C interface's pointers point to.
#pragma once

#include <set>
#include <string_view>
#include <utility>

#include "client/c/tensorand_core.h"
#include "kernels/base/mutex.h"
#include "kernels/generator/generator.h"

// NOLINTBEGIN(readability-identifier-naming): the names are C's.

struct tensorand_generator {
  explicit tensorand_generator(tensorand::State state) : generator(std::move(state)) {}

  tensorand::State state() const {
    const tensorand::MutexLock lock(mutex);
    return generator.state();
  }

  mutable tensorand::Mutex mutex;
  tensorand::Generator generator ABSL_GUARDED_BY(mutex);
};

struct tensorand_spec {
  absl::Status CheckComplete() const {
    if (missing.empty()) return absl::OkStatus();
    return tensorand::InvalidField(*missing.begin(), "is required");
  }

  tensorand::TensorSpec tensor;
  tensorand::PlanOptions options{.default_dtype = true};
  std::set<std::string_view> missing;  // the required parameters that have not been set
};

struct tensorand_selection {
  tensorand::Selection selection;
};

struct tensorand_recipe {
  tensorand::Recipe recipe;
};

// NOLINTEND(readability-identifier-naming)
