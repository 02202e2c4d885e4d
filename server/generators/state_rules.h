#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tensorand::server {

// What one token may have in the store.
struct Quota {
  int64_t namespaces = 100'000;
  int64_t stored_bytes = int64_t{4} << 30;

  bool operator==(const Quota&) const = default;
};

struct StateRules {
  int64_t max_namespaces = 100'000;
  int64_t max_states = 65'536;  // of one generator
  uint64_t max_sequential_words = uint64_t{1} << 33;
  std::function<Quota(std::string_view owner)> quota_of = [](std::string_view) { return Quota{}; };
};

}  // namespace tensorand::server
