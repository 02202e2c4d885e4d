#include "server/store/open.h"

#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "kernels/base/errors.h"
#include "server/store/disk_watchdog.h"
#include "server/store/memory_storage.h"
#include "server/store/postgresql_storage.h"
#include "server/store/postgresql_url.h"
#include "server/store/sqlite_files.h"
#include "server/store/sqlite_salvage.h"
#include "server/store/sqlite_storage.h"

namespace tensorand::server {
namespace {

// A secret that was saved from a shell ends with a newline.
absl::StatusOr<std::string> Trimmed(std::string_view location) {
  location = absl::StripAsciiWhitespace(location);
  if (location.empty()) return InvalidField("state", "is empty");
  return std::string(location);
}

// Other spellings mean it too, unless a store already has that name.
bool IsMemory(const std::string& location) {
  if (location == "memory") return true;
  return (absl::EqualsIgnoreCase(location, "memory") ||
          absl::EqualsIgnoreCase(location, ":memory:")) &&
         !HasContents(location);
}

absl::Status WithPath(const absl::Status& status, std::string_view path) {
  return WithDetail(DetailOf(status),
                    {status.code(), absl::StrCat(status.message(), " (", path, ")")});
}

absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& location,
                                            absl::Duration disk_timeout) {
  TENSORAND_ASSIGN_OR_RETURN(const std::string trimmed, Trimmed(location));
  if (IsMemory(trimmed)) return std::make_unique<Store>(MakeMemoryStorage());
  if (ResemblesDatabaseUrl(trimmed)) return OpenPostgresqlStore(trimmed);
  absl::StatusOr<std::unique_ptr<Storage>> file = OpenSqliteStorage(location);
  if (!file.ok()) return WithPath(file.status(), location);
  return std::make_unique<Store>(WithDiskWatchdog(*std::move(file), disk_timeout),
                                 SessionOptions{.prefetches = true});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::string& location,
                                                 absl::Duration disk_timeout) {
  TENSORAND_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Open(location, disk_timeout));
  // The first transaction sets the store's clock. A full disk is no reason not to start.
  const absl::Status first =
      store->Transact(kNoPartition, [](Transaction&) { return absl::OkStatus(); });
  if (first.ok() || absl::IsResourceExhausted(first)) return store;
  return first;
}

absl::StatusOr<std::string> SalvageStore(
    const std::string& location, absl::FunctionRef<absl::StatusOr<std::string>(Store&)> repair) {
  TENSORAND_ASSIGN_OR_RETURN(const std::string trimmed, Trimmed(location));
  if (IsMemory(trimmed)) return InvalidField("state", "a store in memory has nothing to repair");
  if (ResemblesDatabaseUrl(trimmed)) return SalvagePostgresql(trimmed, repair);
  absl::StatusOr<std::string> report = SalvageSqlite(location, repair);
  if (!report.ok()) return WithPath(report.status(), location);
  return report;
}

}  // namespace tensorand::server
