#include "kernels/streams/numpy/seed_sequence.h"

#include <cstring>

#include "kernels/base/errors.h"
#include "kernels/dispatch/stream.h"

namespace tensorand::frameworks {
namespace {

constexpr uint32_t kLeastPool = 4;

struct Header {
  uint32_t spawned = 0;
  uint32_t pool_size = kLeastPool;
  uint32_t key_words = 0;
};

}  // namespace

std::string SaveSeedSequence(std::span<const uint32_t> entropy) {
  const Header header;
  return std::string(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(entropy.data()), entropy.size_bytes());
}

absl::Status CheckSeedSequence(std::string_view saved) {
  if (Header header; saved.size() >= sizeof header && saved.size() % sizeof(uint32_t) == 0) {
    std::memcpy(&header, saved.data(), sizeof header);
    const size_t words = (saved.size() - sizeof header) / sizeof(uint32_t);
    if (header.key_words <= words && words <= kMostSeedWords && header.pool_size >= kLeastPool &&
        header.pool_size <= kMostSeedWords) {
      return absl::OkStatus();
    }
  }
  return InvalidField("engine", "the ", saved.size(), " bytes after PCG64's are not a seed ",
                      "sequence of at most ", kMostSeedWords, " words");
}

}  // namespace tensorand::frameworks
