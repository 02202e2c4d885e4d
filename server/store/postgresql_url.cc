#include "server/store/postgresql_url.h"

#include <libpq-fe.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernels/base/errors.h"

namespace tensorand::server {
namespace {

// Lists that do not match are left whole, for libpq to refuse.
std::vector<PostgresqlSettings> ForEachHost(PostgresqlSettings settings) {
  std::map<std::string, std::vector<std::string>> lists;
  for (const char* keyword : {"host", "hostaddr", "port"}) {
    lists[keyword] = absl::StrSplit(settings[keyword], ',');
  }
  std::vector hosts(std::max(lists["host"].size(), lists["hostaddr"].size()), settings);
  for (const auto& [keyword, list] : lists) {
    if (list.size() == 1) continue;
    if (list.size() != hosts.size()) return {settings};
    for (size_t i = 0; i < hosts.size(); ++i) hosts[i][keyword] = list[i];
  }
  return hosts;
}

}  // namespace

bool ResemblesDatabaseUrl(std::string_view location) {
  return absl::StrContains(location, "://") || absl::StrContains(location, "password=") ||
         location.starts_with("host=") || location.starts_with("dbname=") ||
         absl::StartsWithIgnoreCase(location, "postgres:") ||
         absl::StartsWithIgnoreCase(location, "postgresql:");
}

absl::StatusOr<std::vector<PostgresqlSettings>> ReadPostgresqlUrl(const std::string& url) {
  const absl::Status malformed =
      InvalidField("state", "is not a URL such as postgresql://USER:PASSWORD@HOST:PORT/DATABASE; ",
                   "in a name or a password, write @ / ? & % as %40 %2F %3F %26 %25");
  std::string_view rest = url;
  if (!absl::ConsumePrefix(&rest, "postgresql://") && !absl::ConsumePrefix(&rest, "postgres://")) {
    return malformed;
  }
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    if (rest.find_first_of("@/?") != at) return malformed;
  }
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr) return malformed;
  PostgresqlSettings settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) settings[option->keyword] = option->val;
  }
  if (settings["port"].find_first_not_of("0123456789,") != std::string::npos) return malformed;
  return ForEachHost(std::move(settings));
}

}  // namespace tensorand::server
