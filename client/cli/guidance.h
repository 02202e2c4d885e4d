// What the declared commands can tell a user: completions, and the word that was meant.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tensorand::cli {

// As in "native, torch-cuda:CARD".
std::string StreamHelp();

// The script that has `shell` ask for Completions.
absl::StatusOr<std::string> CompletionScript(std::string_view shell);

// What may stand for the last word of `line`, one on each line.
std::string Completions(const CLI::App& program, std::string_view line);

// After `program` has been refused its arguments: the first that it does not know, if any.
absl::Status CheckNoneLeft(const CLI::App& program);

}  // namespace tensorand::cli
