// PostgreSQL URLs, which may hold a password. No message from here repeats any of it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tensorand::server {

// True also of near misses, which must not be taken for a file's name.
bool ResemblesDatabaseUrl(std::string_view location);

// By libpq's keywords.
using PostgresqlSettings = std::map<std::string, std::string>;

// The settings for each host that `url` lists. Refuses a URL that libpq cannot read, or in which it
// would take part of a password for a host, a port or a database, and so quote it in its errors.
absl::StatusOr<std::vector<PostgresqlSettings>> ReadPostgresqlUrl(const std::string& url);

}  // namespace tensorand::server
