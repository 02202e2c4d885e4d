#include "server/store_flags.h"

#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "server/flag_group.h"

namespace tensorand::server {
namespace {

std::string DefaultStateFile() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread exists yet.
  const char* state_home = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  const std::string folder = state_home != nullptr && *state_home != '\0'
                                 ? state_home
                                 : absl::StrCat(home != nullptr ? home : ".", "/.local/state");
  return folder + "/tensorand/state.db";
}

}  // namespace

void DeclareStoreFlags(CLI::App& app, StoreOptions& options) {
  options.location = DefaultStateFile();
  FlagGroup store(app, "Store");
  store.Value("state", options.location, "An SQLite file, a postgresql:// URL, or memory");
  store.Time("disk-timeout", options.disk_timeout,
             "How long an SQLite file's disk may take to answer", absl::Milliseconds(100));

  FlagGroup limits(app, "Limits");
  limits.Count("max-sequential-words", options.rules.max_sequential_words,
               "Words that one call may step through on a sequential stream");
  limits.Count("max-states", options.rules.max_states, "States of one generator");
  limits.Count("max-namespaces", options.rules.max_namespaces, "Namespaces in the store");
  limits.Count("token-namespaces", options.quota.namespaces, "Namespaces of one token");
  limits.Size("token-stored-bytes", options.quota.stored_bytes,
              "States and request ids of one token, or of everyone if there are no tokens");
  // The SDKs retry for up to a minute, and rely on ids outliving that.
  limits.Time("request-id-ttl", options.request_id_ttl, "The longest that an id is remembered",
              absl::Minutes(2));
}

}  // namespace tensorand::server
