// The draws of LocalGenerator and BlockGenerator. `source.Take(step)` calls `step` with a Generator
// that no other thread is using, and returns what it returns.
#pragma once

#include <utility>

#include "client/cpp/messages.h"
#include "client/local/local.h"
#include "kernels/base/errors.h"

namespace tensorand::client {

inline absl::StatusOr<v1::DrawRequest> EncodeForGenerator(const DrawRequest& request) {
  if (request.index || request.own_seed) {
    return InvalidField(request.index ? "index" : "seed", "cannot be given together with a state");
  }
  return Encode(request);
}

template <typename Source>
absl::StatusOr<Recipe> ReserveFrom(Source& source, const DrawRequest& request) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, EncodeForGenerator(request));
  const auto step = [&](Generator& from) {
    return local::Reserve(from, draw.tensor(), draw.source());
  };
  TENSORAND_ASSIGN_OR_RETURN(v1::Recipe recipe, source.Take(step));
  return Recipe(std::move(recipe));
}

template <typename Source>
absl::StatusOr<TensorInfo> DrawFrom(Source& source, const DrawRequest& request, const Buffer& out) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DrawRequest draw, EncodeForGenerator(request));
  const auto step = [&](Generator& from) {
    return local::Begin(from, draw, {out.bytes, out.device, out.cuda_stream});
  };
  TENSORAND_ASSIGN_OR_RETURN(BegunDraw begun, source.Take(step));
  absl::StatusOr<v1::TensorInfo> info = local::Run(begun);
  if (!info.ok()) return WithRecipe(info.status(), local::InfoOf(begun).recipe());
  return Decode(*std::move(info));
}

}  // namespace tensorand::client
