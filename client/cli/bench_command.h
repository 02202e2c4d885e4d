// A load generator. It keeps to a namespace of its own, so it moves nobody's generators.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/draw_command.h"
#include "client/cpp/options.h"

namespace tensorand::cli {

// main.cc describes each of these as a flag.
struct BenchFlags {
  DrawFlags draw{.distribution = {"uniform"}, .shape = "1024"};
  std::string stream;
  std::string work = "draw";
  Flag clients, duration, rate;
  bool json = false;
};

// Prints its report, and then fails if any call did.
absl::Status RunBench(const client::ClientOptions& options, const BenchFlags& flags);

}  // namespace tensorand::cli
