// What gRPC leaves to us about the sockets that it listens on.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tensorand::server {

// Calls `listen`, unless `address` is a Unix socket that another server has. gRPC would unlink it.
absl::Status ListenIfFree(std::string_view field, std::string_view address,
                          absl::FunctionRef<absl::Status()> listen);

// Raises the limit on open files as far as it goes. Returns how many connections leave enough of
// them for the store and the rest.
int MakeRoomForConnections();

}  // namespace tensorand::server
