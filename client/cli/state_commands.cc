#include "client/cli/state_commands.h"

#include <vector>

#include <filesystem>
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"

#include "client/cli/output_file.h"
#include "client/cli/state_file.h"
#include "client/cli/table.h"
#include "kernels/base/files.h"
#include "proto/json.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::cli {
namespace {

using States = std::vector<client::State>;
using Indices = std::vector<int64_t>;

// One state, or a JSON array with one for each device of a kind.
absl::StatusOr<States> ReadStates(const StateFlags& flags) {
  if (flags.framework_bytes == flags.stream.empty()) {
    return InvalidField("stream", "and --framework-bytes must be given together");
  }
  if (!flags.argument) return States{};
  const std::string path = *flags.argument == "-" ? "/dev/stdin" : *flags.argument;
  TENSORAND_ASSIGN_OR_RETURN(const std::string bytes, ReadSmallFile("state", path));
  if (flags.framework_bytes) {
    TENSORAND_ASSIGN_OR_RETURN(auto state, client::DecodeFrameworkState(flags.stream, bytes));
    return States{std::move(state)};
  }
  const std::string_view text = absl::StripAsciiWhitespace(WithoutByteOrderMark(bytes));
  if (!text.starts_with('[')) {
    TENSORAND_ASSIGN_OR_RETURN(auto state, client::State::FromJson(text));
    return States{std::move(state)};
  }
  v1::SetStateRequest list;
  TENSORAND_RETURN_IF_ERROR(ParseJson("state", absl::StrCat(R"({"states":)", text, "}"), list));
  if (list.states().empty()) return InvalidField("state", "the list is empty");
  return States(list.states().begin(), list.states().end());
}

absl::StatusOr<std::optional<int64_t>> ReadIndex(const StateFlags& flags) {
  std::optional<int64_t> index;
  TENSORAND_RETURN_IF_ERROR(Read("index", flags.index, ParseInteger, index));
  return index;
}

absl::Status Print(const absl::StatusOr<Indices>& indices, const StateFlags& flags) {
  if (!indices.ok()) return indices.status();
  const std::string list = absl::StrJoin(*indices, ",");
  return WriteFile("out", "-", flags.json ? "[" + list + "]\n" : list + "\n");
}

absl::Status SeedFile(const std::string& path, const client::OwnSeed& seed) {
  TENSORAND_ASSIGN_OR_RETURN(const client::State state, client::SeededState(seed));
  TENSORAND_ASSIGN_OR_RETURN(const auto file, StateFile::Lock(path));
  // A mistyped name must not cost another kind of file. An empty one is fresh from mktemp.
  std::error_code absent;
  if (std::filesystem::file_size(path, absent) > 0 && !absent) {
    TENSORAND_RETURN_IF_ERROR(file->Read().status());
  }
  return file->Replace(state);
}

}  // namespace

absl::Status StateCommands::Seed() const {
  TENSORAND_ASSIGN_OR_RETURN(const client::OwnSeed own,
                             ParseSeed(flags.argument.value_or(""), flags.stream));
  if (flags.file) return SeedFile(*flags.file, own);
  return own.words.empty() ? client.Seed(own.seed, own.stream, flags.scope, call)
                           : client.SeedWords(own.words, own.stream, flags.scope, call);
}

absl::Status StateCommands::Get() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto index, ReadIndex(flags));
  TENSORAND_ASSIGN_OR_RETURN(const States states, client.GetState(flags.scope, index));
  if (flags.framework_bytes) {
    if (states.size() != 1) return InvalidField("framework-bytes", "takes one device, not a kind");
    TENSORAND_ASSIGN_OR_RETURN(const std::string bytes, client::EncodeFrameworkState(states[0]));
    return WriteFile("out", flags.out, bytes);
  }
  const std::string json =
      absl::StrJoin(states, ",\n", [](std::string* out, const client::State& state) {
        absl::StrAppend(out, absl::StripTrailingAsciiWhitespace(state.ToJson()));
      });
  return WriteFile("out", flags.out, flags.scope.kind.empty() ? json + "\n" : "[" + json + "]\n");
}

absl::Status StateCommands::Set() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto index, ReadIndex(flags));
  TENSORAND_ASSIGN_OR_RETURN(const States states, ReadStates(flags));
  return client.SetState(states, flags.scope, index, call);
}

absl::Status StateCommands::Register() const {
  TENSORAND_ASSIGN_OR_RETURN(const States states, ReadStates(flags));
  return Print(client.RegisterState(states, flags.scope, call), flags);
}

absl::Status StateCommands::Use() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto indices,
                             ParseIntegers("index", flags.argument.value_or("")));
  return client.SetStateIndex(indices, flags.scope, call);
}

absl::Status StateCommands::List() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto states, client.ListStates(flags.scope));
  Table table({"device", "index", "current", "stream", "seed", "offset"});
  for (const auto& [device, index, current, state] : states) {
    table.Add({device, index, current, std::string(state.stream()), absl::StrCat(state.seed()),
               absl::StrCat(state.offset())});
  }
  return table.Print(flags.json);
}

absl::Status StateCommands::Fork() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto index, ReadIndex(flags));
  const auto fork = flags.restart ? &client::Client::RestartFork : &client::Client::ForkState;
  return Print((client.*fork)(flags.argument.value_or(""), flags.scope, index, call), flags);
}

absl::Status StateCommands::Drop() const {
  TENSORAND_ASSIGN_OR_RETURN(const auto indices,
                             ParseIntegers("index", flags.argument.value_or("")));
  return client.DropState(indices, flags.scope, call);
}

}  // namespace tensorand::cli
