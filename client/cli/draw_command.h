#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/deliver.h"
#include "client/cli/distribution_flags.h"
#include "client/cli/parse.h"
#include "client/cli/selection_flags.h"
#include "client/cpp/client.h"

namespace tensorand::cli {

// main.cc describes each of these as a flag.
struct DrawFlags {
  DistributionFlags distribution;
  Flag shape, dtype;
  Flag diag_num, diag_step, diag_val;
  std::vector<std::string> like;

  std::string device;
  Flag state, index, seed, stream, offset, label, op_seed, arithmetic;

  SelectionFlags selection;
  std::string run_on;
  bool no_fallback = false;
  bool explain = false;
  bool local = false;
  OutputFlags output;
};

struct ExpandFlags {
  std::string recipe;
  std::vector<std::string> operands;
  SelectionFlags selection;
  std::string device;
  bool no_fallback = false;
  bool local = false;
  OutputFlags output;
};

absl::StatusOr<client::DrawRequest> ParseDraw(const DrawFlags& flags);

absl::Status RunDraw(const client::Client& client, const DrawFlags& flags,
                     const client::CallOptions& call);
absl::Status RunExpand(const client::Client& client, const ExpandFlags& flags);

}  // namespace tensorand::cli
