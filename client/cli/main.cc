// Declares the commands and their flags, and runs the one that was chosen.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/bench_command.h"
#include "client/cli/draw_command.h"
#include "client/cli/guidance.h"
#include "client/cli/output_file.h"
#include "client/cli/python_commands.h"
#include "client/cli/server_commands.h"
#include "client/cli/state_commands.h"
#include "kernels/base/version.h"

namespace tensorand::cli {
namespace {

using client::Client;

class Program {
 public:
  Program() {
    app_.require_subcommand(0, 1)->fallthrough();
    app_.set_version_flag("--version", kVersion);
    DeclareConnection();
    DeclareCatalog();
    DeclareSeed();
    DeclareDraw();
    DeclareExpand();
    DeclareState();
    DeclareNamespace();
    DeclareBench();
    DeclarePython();
    DeclareGuidance();
  }

  absl::Status Run(std::vector<std::string> words) {
    if (!words.empty() && words.front() == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    // The program's own flags must reach it as they are.
    if (!words.empty() && (words.front() == "run" || words.front() == "diff")) {
      return HandToPython(std::move(words));
    }
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
      TENSORAND_RETURN_IF_ERROR(CheckNoneLeft(app_));
      app_.exit(request);
      return absl::OkStatus();
    } catch (const CLI::ParseError& error) {
      TENSORAND_RETURN_IF_ERROR(CheckNoneLeft(app_));
      return absl::InvalidArgumentError(absl::StripPrefix(error.what(), "tensorand: "));
    }
    if (app_.got_subcommand("complete")) return WriteFile("out", "-", Completions(app_, word_));
    if (app_.got_subcommand("completion")) {
      TENSORAND_ASSIGN_OR_RETURN(const std::string script, CompletionScript(word_));
      return WriteFile("out", "-", script);
    }
    if (!chosen_) return absl::InvalidArgumentError("a command is required; --help lists them");
    TENSORAND_RETURN_IF_ERROR(Read("timeout", timeout_, ParseTime, options_.timeout));
    TENSORAND_RETURN_IF_ERROR(Read("retry-for", retry_for_, ParseTime, options_.retry_for));
    // The command before this one may have been the user's own reseed.
    options_.refuse_stale_ids = !first_result_;
    options_.tune_process = true;
    TENSORAND_ASSIGN_OR_RETURN(const Client client, Client::Connect(options_));
    return chosen_(client);
  }

 private:
  using Action = std::function<absl::Status(const Client&)>;

  CLI::App& Command(CLI::App& parent, std::string name, std::string help, Action action) {
    return *parent.add_subcommand(std::move(name), std::move(help))
                ->callback([this, action = std::move(action)] { chosen_ = action; });
  }

  Action Of(absl::Status (StateCommands::*run)() const) {
    return
        [=, this](const Client& client) { return (StateCommands{client, state_, call_}.*run)(); };
  }

  Action Of(absl::Status (ServerCommands::*run)() const) {
    return
        [=, this](const Client& client) { return (ServerCommands{client, server_, call_}.*run)(); };
  }

  void DeclareConnection() {
    const std::string usual_group = app_.option_defaults()->get_group();
    app_.option_defaults()->group("Connection");
    app_.add_option("--server", options_.server, "HOST:PORT or unix:PATH; a list fails over");
    app_.add_option("--namespace", options_.name_space, "Whose generators; default if not given");
    app_.add_option("--token-file", options_.token_file, "A file that holds a bearer token")
        ->each([this](const std::string& /*path*/) { options_.token.clear(); });
    app_.add_flag("--tls", options_.tls, "Use TLS, trusting the system's roots");
    app_.add_option("--tls-ca", options_.tls_ca, "Use TLS, trusting the roots in this PEM file");
    app_.add_option("--tls-cert", options_.tls_cert, "The client's certificate, as PEM");
    app_.add_option("--tls-key", options_.tls_key, "Its private key, as PEM");
    app_.add_flag("--insecure", options_.insecure, "Send a token beyond this machine without TLS");
    app_.add_option("--request-id", call_.request_id, "Commands that share it make one change");
    app_.add_flag("--first-result", first_result_,
                  "With --request-id: even if its state has been seeded or set since");
    app_.add_option("--timeout", timeout_, "For the whole command, as in 30s");
    app_.add_option("--retry-for", retry_for_,
                    "While a server is away; 1m by default, and at most");
    app_.option_defaults()->group(usual_group);
    app_.footer(
        "Every command takes the flags for a connection that `tensorand help` lists.\n"
        "Those up to --insecure can also come from the environment, as TENSORAND_SERVER\n"
        "and so on. TENSORAND_TOKEN holds a token itself.");
  }

  static void DeclareJson(CLI::App& command, bool& json) {
    command.add_flag("--json", json, "Print JSON");
  }

  static void DeclareSelection(CLI::App& command, SelectionFlags& flags) {
    for (const auto& [name, member, help] : kSelectionFlags) {
      command.add_option(absl::StrCat("--", name), flags.*member, std::string(help))
          ->group("Selection");
    }
  }

  static void DeclareOutput(CLI::App& command, OutputFlags& flags, bool& no_fallback) {
    command.add_flag("--no-fallback", no_fallback, "Refuse rather than use the CPU instead");
    command.add_option("--out", flags.out, "A .npy, .safetensors or .bin file, or - for raw bytes");
    command.add_flag("--json", flags.json, "Print JSON; with the values, unless --out takes them");
  }

  void DeclareScope(CLI::App& command, const std::string& usual) {
    command.add_option("--device", state_.scope.device,
                       "Whose generator; " + usual + " if not given");
    command.add_option("--kind", state_.scope.kind, "Every device of a kind, as in gpu");
  }

  void DeclareCatalog() {
    DeclareJson(Command(app_, "devices", "List the server's devices", Of(&ServerCommands::Devices)),
                server_.json);
    DeclareJson(Command(app_, "kernels", "List the server's kernels", Of(&ServerCommands::Kernels)),
                server_.json);
  }

  void DeclareSeed() {
    CLI::App& seed = Command(app_, "seed", "Restart from a seed", Of(&StateCommands::Seed));
    seed.add_option("seed", state_.argument, "From 0 to 2^64 - 1, or a list of words, as in [1,2]")
        ->required();
    seed.add_option("--stream", state_.stream, stream_help_);
    seed.add_option("--state", state_.file, "Write the state to this file, with no server");
    DeclareScope(seed, "every device's");
  }

  void DeclareDraw() {
    CLI::App& draw =
        Command(app_, "draw", "Draw a tensor, and show or save it",
                [this](const Client& client) { return RunDraw(client, draw_, call_); });
    draw.add_option("distribution", draw_.distribution.name, DistributionHelp())->required();
    const auto declare = [&](const char* group, const char* name, auto& value, const char* help) {
      return draw.add_option(name, value, help)->group(group);
    };
    declare("Tensor", "--shape", draw_.shape, "As in 3,4; [] is a scalar");
    declare("Tensor", "--dtype", draw_.dtype, "As in float32, bf16 or int64");
    for (const auto& [name, help] : ParameterFlags()) {
      declare("Tensor", ("--" + name).c_str(), draw_.distribution.parameters[name], help.c_str());
    }
    declare("Tensor", "--diag-num", draw_.diag_num, "How many positions take --diag-val");
    declare("Tensor", "--diag-step", draw_.diag_step, "The elements between two of them");
    declare("Tensor", "--diag-val", draw_.diag_val, "1 if not given");
    declare("Tensor", "--like", draw_.like, "An example: 'device=gpu dtype=fp16 shape=3,4'")
        ->allow_extra_args(false);
    declare("Source", "--device", draw_.device, "Whose generator, and where it runs");
    declare("Source", "--state", draw_.state, "A file to draw from and move on, with no server");
    declare("Source", "--index", draw_.index, "A registered state, used without switching");
    declare("Source", "--seed", draw_.seed, "Draw as after `seed`, and touch no generator");
    declare("Source", "--stream", draw_.stream, stream_help_.c_str());
    declare("Source", "--offset", draw_.offset, "The seed's position; native counts draws");
    declare("Source", "--label", draw_.label, "Draw from the seed's fork with this label");
    declare("Source", "--op-seed", draw_.op_seed, "Paddle's or CINN's per-call seed");
    declare("Source", "--arithmetic", draw_.arithmetic,
            "hardware, the framework's own, or portable");
    DeclareSelection(draw, draw_.selection);
    draw.add_option("--run-on", draw_.run_on, "The device that runs the kernel");
    DeclareOutput(draw, draw_.output, draw_.no_fallback);
    draw.add_option("--recipe-out", draw_.output.recipe_out, "Save the recipe, as JSON");
    draw.add_flag("--local", draw_.local, "With --seed: in this process, with no server");
    draw.add_flag("--explain", draw_.explain, "Say which kernel would run and why; draw nothing");
  }

  void DeclareExpand() {
    CLI::App& expand = Command(app_, "expand", "Make a recipe's tensor again",
                               [this](const Client& client) { return RunExpand(client, expand_); });
    expand.add_option("recipe", expand_.recipe, "A file from --recipe-out")->required();
    expand.add_option("--device,--run-on", expand_.device, "The device that runs the kernel");
    expand
        .add_option("--operand", expand_.operands,
                    "A parameter that was a tensor, as in rate=[1,2] or rate=FILE.npy")
        ->allow_extra_args(false);
    expand.add_flag("--local", expand_.local, "In this process, with no server");
    DeclareSelection(expand, expand_.selection);
    DeclareOutput(expand, expand_.output, expand_.no_fallback);
  }

  void DeclareState() {
    CLI::App& state =
        *app_.add_subcommand("state", "Read and change states")->require_subcommand(1);
    const auto command = [&](const char* name, const char* help, auto run) -> CLI::App& {
      CLI::App& added = Command(state, name, help, Of(run));
      DeclareScope(added, "the CPU's");
      DeclareJson(added, state_.json);
      return added;
    };
    CLI::App& get = command("get", "Print or save a state", &StateCommands::Get);
    CLI::App& set = command("set", "Overwrite a state", &StateCommands::Set);
    CLI::App& add = command("register", "Append a state, switch to it, and print its index",
                            &StateCommands::Register);
    CLI::App& use =
        command("use", "Switch, for every client of the namespace", &StateCommands::Use);
    command("list", "List the states", &StateCommands::List);
    CLI::App& fork = command("fork", "Print the index of a label's child", &StateCommands::Fork);
    CLI::App& drop = command("drop", "Remove a state", &StateCommands::Drop);

    get.add_option("--out", state_.out, "A file");
    set.add_option("file", state_.argument, "From `state get`, or - for standard input")
        ->required();
    add.add_option("file", state_.argument, "From `state get`; the current state if not given");
    fork.add_option("label", state_.argument, "Any text")->required();
    fork.add_flag("--restart", state_.restart, "Start an existing or dropped child again");
    for (CLI::App* app : {&use, &drop}) {
      app->add_option("index", state_.argument, "With --kind, one for each device")->required();
    }
    for (CLI::App* app : {&get, &set, &fork}) {
      app->add_option("--index", state_.index, "Which state; the current one if not given");
    }
    for (CLI::App* app : {&get, &set, &add}) {
      app->add_flag("--framework-bytes", state_.framework_bytes,
                    "As the stream's own library keeps it");
      if (app != &get) app->add_option("--stream", state_.stream, "Whose bytes, as in torch-cpu");
    }
  }

  void DeclareNamespace() {
    CLI::App& space =
        *app_.add_subcommand("namespace", "List, back up and delete")->require_subcommand(1);
    DeclareJson(Command(space, "list", "List the namespaces", Of(&ServerCommands::ListNamespaces)),
                server_.json);
    Command(space, "expire", "Have this namespace deleted later", Of(&ServerCommands::Expire))
        .add_option("lifetime", server_.argument, "As in 2h, or never")
        ->required();
    Command(space, "delete", "Delete a namespace", Of(&ServerCommands::Delete))
        .add_option("name", server_.argument, "Which one")
        ->required();
    Command(space, "export", "Save this namespace", Of(&ServerCommands::Export))
        .add_option("--out", server_.out, "A file, of lines of JSON");
    CLI::App& restore =
        Command(space, "import", "Replace this namespace", Of(&ServerCommands::Import));
    restore.add_option("file", server_.argument, "An export, or - for standard input")->required();
    restore.add_flag("--replay", server_.replay, "Hand out again the draws made since the export");
    restore.add_flag("--skip-ahead", server_.skip_ahead, "Move every state far on instead");
  }

  void DeclareBench() {
    CLI::App& bench = Command(app_, "bench", "Load the server, and report throughput and latency",
                              [this](const Client&) { return RunBench(options_, bench_); });
    bench.add_option("distribution", bench_.draw.distribution.name,
                     "As for draw; uniform if not given");
    bench.add_option("--work", bench_.work, "draw, or only its half: reserve or expand");
    bench.add_option("--clients", bench_.clients, "Each with its own connection; 8 if not given");
    bench.add_option("--duration", bench_.duration, "5s if not given");
    bench.add_option("--rate", bench_.rate,
                     "Calls a second in all; as fast as can be if not given");
    bench.add_option("--shape", bench_.draw.shape, "1024 if not given");
    bench.add_option("--dtype", bench_.draw.dtype, "As for draw");
    bench.add_option("--high", bench_.draw.distribution.parameters["high"], "As for draw");
    bench.add_option("--device", bench_.draw.device, "As for draw");
    bench.add_option("--stream", bench_.stream, stream_help_);
    DeclareJson(bench, bench_.json);
  }

  static absl::Status Misplaced(const Client& /*client*/) {
    return absl::InvalidArgumentError("run, diff and help come first, before any flag");
  }

  void DeclarePython() {
    Command(app_, "run", "Run a PyTorch or Paddle program on a stream", Misplaced).prefix_command();
    Command(app_, "diff", "Show where two traced runs part", Misplaced).prefix_command();
  }

  void DeclareGuidance() {
    Command(app_, "help", "Describe a command, as in `help state get`", Misplaced).prefix_command();
    app_.add_subcommand("completion", "Print a script that makes a shell complete these commands")
        ->add_option("shell", word_, "bash, zsh or fish")
        ->required();
    app_.add_subcommand("complete")->group("")->add_option("line", word_);
  }

  CLI::App app_{"Draws random tensors that are the same on any device, and runs programs on them.",
                "tensorand"};
  const std::string stream_help_ = StreamHelp();
  Action chosen_;
  std::string word_;  // a shell, or the line that it is completing
  client::ClientOptions options_ = client::ClientOptions::FromEnvironment();
  client::CallOptions call_;
  bool first_result_ = false;
  Flag timeout_;
  Flag retry_for_;
  DrawFlags draw_;
  ExpandFlags expand_;
  StateFlags state_;
  ServerFlags server_;
  BenchFlags bench_;
};

int Fail(std::string_view message) {
  std::cerr << "tensorand: " << absl::StrReplaceAll(message, {{"\n", " "}, {"\r", " "}}) << '\n';
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace tensorand::cli

int main(int argc, char** argv) try {
  // gRPC's own logs would come between the user and the one line that explains a failure.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  const absl::Status status = tensorand::cli::Program().Run({argv + 1, argv + argc});
  return status.ok() ? EXIT_SUCCESS : tensorand::cli::Fail(status.message());
} catch (const std::exception& error) {
  return tensorand::cli::Fail(error.what());
}
