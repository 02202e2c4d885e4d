#pragma once

#include <CLI/CLI.hpp>

#include "server/running_store.h"

namespace tensorand::server {

// Also sets the default location, which depends on the environment.
void DeclareStoreFlags(CLI::App& app, StoreOptions& options);

}  // namespace tensorand::server
