#include "client/c/boundary.h"
#include "client/c/objects.h"
#include "kernels/builtin.h"
#include "kernels/dispatch/fork.h"
#include "kernels/saved/json.h"

namespace {

using tensorand::BuiltinRegistry;
using tensorand::State;
using tensorand::c::Copied;
using tensorand::c::Guard;
using tensorand::c::OrEmpty;

absl::Status Make(absl::StatusOr<State> state, tensorand_generator** out) {
  if (!state.ok()) return state.status();
  *out = new tensorand_generator(*std::move(state));
  return absl::OkStatus();
}

}  // namespace

tensorand_status tensorand_generator_seed(const char* stream, uint64_t seed,
                                          tensorand_generator** out) {
  return Guard({{"out", out}},
               [&] { return Make(BuiltinRegistry().Seed(OrEmpty(stream), seed), out); });
}

tensorand_status tensorand_generator_seed_words(const char* stream, const uint32_t* words,
                                                size_t count, tensorand_generator** out) {
  return Guard({{"words", words, count}, {"out", out}}, [&] {
    return Make(BuiltinRegistry().Seed(OrEmpty(stream), std::nullopt, {words, count}), out);
  });
}

tensorand_status tensorand_generator_fork(const tensorand_generator* parent, const char* label,
                                          tensorand_generator** out) {
  return Guard({{"parent", parent}, {"label", label}, {"out", out}},
               [&] { return Make(Fork(BuiltinRegistry(), parent->state(), label), out); });
}

tensorand_status tensorand_generator_to_json(const tensorand_generator* generator, char** json) {
  return Guard({{"generator", generator}, {"json", json}}, [&] {
    *json = Copied(ToJson(generator->state()));
    return absl::OkStatus();
  });
}

tensorand_status tensorand_generator_from_json(const char* json, size_t size,
                                               tensorand_generator** out) {
  return Guard({{"json", json, size}, {"out", out}},
               [&] { return Make(StateFromJson({json, size}, BuiltinRegistry()), out); });
}

tensorand_status tensorand_generator_to_framework(const tensorand_generator* generator,
                                                  void** bytes, size_t* size) {
  return Guard({{"generator", generator}, {"bytes", bytes}, {"size", size}}, [&]() -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(const std::string encoded,
                               BuiltinRegistry().EncodeFrameworkState(generator->state()));
    *bytes = Copied(encoded);
    *size = encoded.size();
    return absl::OkStatus();
  });
}

tensorand_status tensorand_generator_from_framework(const char* stream, const void* bytes,
                                                    size_t size, tensorand_generator** out) {
  return Guard({{"bytes", bytes, size}, {"out", out}}, [&] {
    const std::string_view encoded(static_cast<const char*>(bytes), size);
    return Make(BuiltinRegistry().DecodeFrameworkState(OrEmpty(stream), encoded), out);
  });
}

void tensorand_generator_free(tensorand_generator* generator) { delete generator; }
