#include "server/store/postgresql_url.h"

#include <libpq-fe.h>

#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "kernels/base/errors.h"

namespace tensorand::server {

bool ResemblesDatabaseUrl(std::string_view location) {
  return absl::StrContains(location, "://") || absl::StrContains(location, "password=") ||
         location.starts_with("host=") || location.starts_with("dbname=") ||
         absl::StartsWithIgnoreCase(location, "postgres:") ||
         absl::StartsWithIgnoreCase(location, "postgresql:");
}

absl::Status CheckPostgresqlUrl(const std::string& url) {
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
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (std::string_view(option->keyword) != "port" || option->val == nullptr) continue;
    if (std::string_view(option->val).find_first_not_of("0123456789,") != std::string_view::npos) {
      return malformed;
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorand::server
