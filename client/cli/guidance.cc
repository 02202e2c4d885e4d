#include "client/cli/guidance.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kernels/base/choices.h"
#include "kernels/base/errors.h"
#include "kernels/builtin.h"

namespace tensorand::cli {
namespace {

using Names = std::vector<std::string>;

constexpr std::array<std::string_view, 3> kShells = {"bash", "zsh", "fish"};
constexpr std::array<std::string_view, 3> kScripts = {
    R"(_tensorand() {
  mapfile -t COMPREPLY < <("$1" complete -- "${COMP_LINE:0:COMP_POINT}")
  COMPREPLY=("${COMPREPLY[@]#*=}")
}
complete -o default -F _tensorand tensorand
)",
    R"script(_tensorand() {
  local -a found=(${(f)"$($words[1] complete -- "${words[1,CURRENT]}")"})
  if (($#found)); then compadd -a found; else compset -P '*='; _files; fi
}
compdef _tensorand tensorand
)script",
    "complete -c tensorand -a '(tensorand complete -- (commandline -cp | string collect))'\n",
};

// Each name, and whether it needs a card.
std::map<std::string, bool> Streams() {
  std::map<std::string, bool> streams;
  for (const KernelKey& kernel : BuiltinRegistry().Kernels()) {
    const std::string name(kernel.stream.substr(0, kernel.stream.find('@')));
    if (!streams.contains(name)) streams[name] = !BuiltinRegistry().ParseStream(name).ok();
  }
  return streams;
}

Names ValuesOf(std::string_view argument) {
  Names values;
  if (argument == "--stream") {
    for (const auto& [name, needs_card] : Streams()) values.push_back(name);
  } else if (argument == "--dtype") {
    for (const DTypeTraits& traits : kDTypeTraits) values.emplace_back(Name(traits.dtype));
  } else if (argument == "distribution") {
    for (const Distribution& one : EveryDistribution()) values.emplace_back(Name(one));
  } else if (argument == "shell") {
    values.assign(kShells.begin(), kShells.end());
  }
  return values;
}

Names CommandsOf(const CLI::App& command) {
  Names names;
  for (const CLI::App* inner : command.get_subcommands(nullptr)) {
    if (!inner->get_group().empty()) names.push_back(inner->get_name());
  }
  return names;
}

// With those of the commands that it is inside.
Names FlagsOf(const CLI::App& command) {
  Names names;
  for (const CLI::App* app = &command; app != nullptr; app = app->get_parent()) {
    for (const CLI::Option* option : app->get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
  }
  return names;
}

// For the word that follows `before`.
Names Candidates(const CLI::App& program, std::span<const std::string> before,
                 std::string_view word) {
  const CLI::App* command = &program;
  bool has_argument = false;
  for (const std::string& one : before) {
    const CLI::App* inner = command->get_subcommand_no_throw(one);
    has_argument = inner == nullptr && (has_argument || !one.starts_with('-'));
    if (inner != nullptr && one != "help") command = inner;
  }
  if (command->get_prefix_command()) return {};
  if (const size_t equals = word.find('='); equals != std::string_view::npos) {
    Names values = ValuesOf(word.substr(0, equals));
    for (std::string& value : values) value.insert(0, word.substr(0, equals + 1));
    return values;
  }
  if (word.starts_with('-')) return FlagsOf(*command);
  if (!before.empty() && before.back().starts_with('-')) {
    const CLI::Option* flag = command->get_option_no_throw(before.back());
    if (flag != nullptr && flag->get_items_expected_max() > 0) return ValuesOf(before.back());
  }
  for (const CLI::Option* option : command->get_options()) {
    if (option->get_positional()) return has_argument ? Names{} : ValuesOf(option->get_name());
  }
  return CommandsOf(*command);
}

}  // namespace

std::string StreamHelp() {
  return absl::StrJoin(Streams(), ", ", [](std::string* out, const auto& stream) {
    absl::StrAppend(out, stream.first, stream.second ? ":CARD" : "");
  });
}

absl::StatusOr<std::string> CompletionScript(std::string_view shell) {
  const auto* found = std::ranges::find(kShells, shell);
  if (found == kShells.end()) return NotOneOf("shell", shell, kShells);
  return std::string(kScripts.at(found - kShells.begin()));
}

std::string Completions(const CLI::App& program, std::string_view line) {
  const size_t last_space = line.rfind(' ');
  if (last_space == std::string_view::npos) return "";
  const Names before = absl::StrSplit(line.substr(0, last_space), ' ', absl::SkipEmpty());
  const std::string_view word = line.substr(last_space + 1);
  std::string text;
  for (const std::string& one :
       Candidates(program, std::span(before).subspan(before.empty() ? 0 : 1), word)) {
    if (one.starts_with(word)) absl::StrAppend(&text, one, "\n");
  }
  return text;
}

absl::Status CheckNoneLeft(const CLI::App& program) {
  const CLI::App* command = &program;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().back();
  const Names left = program.remaining(/*recurse=*/true);
  if (left.empty()) return absl::OkStatus();
  const std::string word = left.front().substr(0, left.front().find('='));
  const bool is_flag = word.starts_with("--");
  const Names known = is_flag ? FlagsOf(*command) : CommandsOf(*command);
  const std::vector<std::string_view> names(known.begin(), known.end());
  if (is_flag) return InvalidField("flag", Quoted(word), " is not known", Suggestion(word, names));
  return names.empty() ? absl::OkStatus() : NotOneOf("command", word, names);
}

}  // namespace tensorand::cli
