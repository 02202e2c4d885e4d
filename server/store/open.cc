#include "server/store/open.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "kernels/base/errors.h"
#include "server/store/memory_storage.h"
#include "server/store/postgresql_storage.h"
#include "server/store/postgresql_url.h"
#include "server/store/sqlite_storage.h"

namespace tensorand::server {
namespace {

absl::StatusOr<std::unique_ptr<Store>> Verified(absl::StatusOr<std::unique_ptr<Storage>> storage) {
  if (!storage.ok()) return storage.status();
  auto store = std::make_unique<Store>(*std::move(storage));
  TENSORAND_RETURN_IF_ERROR(store->Verify());
  return store;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::string& location) {
  // A secret that was saved from a shell ends with a newline.
  const std::string trimmed(absl::StripAsciiWhitespace(location));
  if (trimmed.empty()) return InvalidField("state", "is empty");
  if (trimmed == "memory") return std::make_unique<Store>(MakeMemoryStorage());
  if (ResemblesDatabaseUrl(trimmed)) return Verified(OpenPostgresqlStorage(trimmed));
  absl::StatusOr<std::unique_ptr<Store>> store = Verified(OpenSqliteStorage(location));
  if (store.ok()) return store;
  return absl::Status(store.status().code(),
                      absl::StrCat(store.status().message(), " (", location, ")"));
}

}  // namespace tensorand::server
