#include "kernels/tensor/recipe.h"

#include "absl/strings/str_cat.h"

namespace tensorand {

std::string ToString(const StreamId& stream) {
  std::string text = stream.name;
  if (!stream.release.empty()) absl::StrAppend(&text, "@", stream.release);
  if (stream.geometry) {
    absl::StrAppend(&text, ":", stream.geometry->multiprocessors, "x", stream.geometry->threads);
  }
  return text;
}

}  // namespace tensorand
