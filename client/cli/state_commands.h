#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/parse.h"
#include "client/cpp/client.h"

namespace tensorand::cli {

// main.cc describes each of these as a flag.
struct StateFlags {
  Flag argument;  // the command's seed, file, indices or label
  client::Scope scope;
  Flag index;
  Flag file;  // that takes a server's place
  std::string out = "-";
  std::string stream;
  bool framework_bytes = false;
  bool restart = false;
  bool json = false;
};

// `tensorand seed`, and the subcommands of `tensorand state`.
struct StateCommands {
  absl::Status Seed() const;
  absl::Status Get() const;
  absl::Status Set() const;
  absl::Status Register() const;
  absl::Status Use() const;
  absl::Status List() const;
  absl::Status Fork() const;
  absl::Status Drop() const;

  const client::Client& client;
  const StateFlags& flags;
  const client::CallOptions& call;
};

}  // namespace tensorand::cli
