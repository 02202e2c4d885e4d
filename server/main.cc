#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <map>
#include <sstream>
#include <string>
#include <utility>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "kernels/base/version.h"
#include "proto/json.h"
#include "server/server.h"

namespace tensorand::server {
namespace {

std::string DefaultStateFile() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread exists yet.
  const char* state_home = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  const std::string folder = state_home != nullptr && *state_home != '\0'
                                 ? state_home
                                 : absl::StrCat(home != nullptr ? home : ".", "/.local/state");
  return folder + "/tensorand/state.db";
}

// Declares flags of one group, each of which can also come from TENSORAND_SERVER_NAME.
class Flags {
 public:
  Flags(CLI::App& app, std::string group) : app_(app), group_(std::move(group)) {}

  template <typename T>
  CLI::Option* Value(const std::string& name, T& value, const std::string& help) {
    return Place(name, app_.add_option("--" + name, value, help)->capture_default_str());
  }

  template <typename T>
  CLI::Option* Count(const std::string& name, T& value, const std::string& help, T least = 1,
                     T most = std::numeric_limits<T>::max() / 2) {
    return Value(name, value, help)->check(CLI::Range(least, most).description(""));
  }

  template <typename T>
  void Size(const std::string& name, T& value, const std::string& help, T least = 1) {
    Count(name, value, help, least)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->type_name("BYTES");
  }

  void Time(const std::string& name, absl::Duration& value, const std::string& help,
            absl::Duration least = absl::ZeroDuration()) {
    const auto parse = [name, &value, least](const std::string& text) {
      constexpr absl::Duration kYear = absl::Hours(24 * 366);
      if (absl::ParseDuration(text, &value) && value >= least && value <= kYear) return;
      throw CLI::ValidationError(
          "--" + name, absl::StrCat(Quoted(text), " is not a time such as ", "90s or 2h, from ",
                                    least, " to a year"));
    };
    Place(name, app_.add_option_function<std::string>("--" + name, parse, help))
        ->default_str(absl::FormatDuration(value))
        ->type_name("TIME");
  }

  template <typename T>
  void Choice(const std::string& name, T& value, const std::string& help,
              const std::map<std::string, T>& choices) {
    const auto choose = [&value, choices](const std::string& text) { value = choices.at(text); };
    const auto usual =
        std::ranges::find_if(choices, [&](const auto& c) { return c.second == value; });
    Place(name, app_.add_option_function<std::string>("--" + name, choose, help))
        ->check(CLI::IsMember(choices))
        ->default_str(usual->first);
  }

  // gRPC would take a port above 65535 modulo 65536.
  void Address(const std::string& name, std::string& value, const std::string& help) {
    Value(name, value, help)->check([](const std::string& text) -> std::string {
      int64_t port = 0;
      const bool has_port =
          !text.starts_with("unix") && absl::SimpleAtoi(text.substr(text.rfind(':') + 1), &port);
      return has_port && !std::in_range<uint16_t>(port) ? "a port is at most 65535" : "";
    });
  }

  void Switch(const std::string& name, bool& value, const std::string& help) {
    Place(name, app_.add_flag("--" + name, value, help));
  }

 private:
  CLI::Option* Place(const std::string& name, CLI::Option* option) {
    const std::string suffix = absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    return option->group(group_)->envname("TENSORAND_SERVER_" + suffix);
  }

  CLI::App& app_;
  std::string group_;
};

// With any line ending: the parser would take a file of bare CRs for one comment.
class Toml final : public CLI::ConfigTOML {
 public:
  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    const std::string text(std::istreambuf_iterator<char>(file), {});
    std::istringstream plain{absl::StrReplaceAll(WithoutByteOrderMark(text), {{"\r", "\n"}})};
    return CLI::ConfigTOML::from_config(plain);
  }
};

// CLI11 passes over a variable whose value is bad, which would leave the default in force.
void RefuseIgnoredEnvironment(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    const char* value =
        std::getenv(option->get_envname().c_str());  // NOLINT(concurrency-mt-unsafe)
    if (option->count() > 0 || value == nullptr || *value == '\0') continue;
    option->add_result(value)->run_callback();
  }
  for (const std::string& path : app.get_config_ptr()->results()) {
    if (!CLI::ExistingFile(path).empty()) throw CLI::FileError::Missing(path);
  }
}

void DeclareFlags(CLI::App& app, ServerOptions& options) {
  app.set_version_flag("--version", kVersion);
  app.set_config("--config", "", "A TOML file of these flags, as in listen = \"[::1]:50051\"")
      ->envname("TENSORAND_SERVER_CONFIG");
  app.config_formatter(std::make_shared<Toml>());
  app.allow_config_extras(CLI::config_extras_mode::error);

  Flags basics(app, "Basics");
  basics.Address("listen", options.listen, "HOST:PORT or unix:PATH; port 0 picks a free one");
  basics.Value("state", options.state, "An SQLite file, a postgresql:// URL, or memory");
  basics.Count("threads", options.threads, "CPU threads for one tensor; 0 is all cores", 0, 4096);
  basics.Value("plugin", options.plugins, "A device's shared library; may be repeated")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->default_str("");
  basics.Time("drain-delay", options.drain_delay, "After SIGTERM, how long new calls are taken");
  basics.Time("drain-timeout", options.drain_timeout, "How long running calls then have");

  Flags access(app, "Access");
  access.Value("tls-cert", options.tls_cert, "The server's certificate chain, as PEM");
  access.Value("tls-key", options.tls_key, "Its private key, as PEM");
  access.Value("tls-client-ca", options.tls_client_ca, "Require client certificates from this CA");
  access.Value("tokens", options.tokens, "Require a bearer token from this JSON file");
  access.Switch("insecure", options.insecure, "Face a network without TLS or authentication");
  access.Switch("cuda-ipc", options.holding.cuda_ipc, "Let clients map tensors held on a GPU");

  Flags observing(app, "Observing");
  observing.Address("metrics-listen", options.metrics_listen,
                    "HOST:PORT for /metrics, in plain HTTP");
  observing.Address("health-listen", options.health_listen,
                    "HOST:PORT for gRPC health, without TLS");
  observing.Choice(
      "log-calls", options.log_calls, "Which calls are logged",
      {{"none", LoggedCalls::kNone}, {"failed", LoggedCalls::kFailed}, {"all", LoggedCalls::kAll}});

  Flags limits(app, "Limits");
  DrawLimits& draws = options.limits;
  limits.Count("max-rank", draws.max_rank, "Dimensions of a tensor", 0, kMaxRank);
  limits.Count<int64_t>("max-elements", draws.max_elements, "Elements of a logical tensor", 1,
                        kMaxElements);
  limits.Size("max-call-bytes", draws.max_call_bytes, "Data returned by one call");
  limits.Size("max-request-bytes", options.max_request_bytes, "One request message", 1024);
  limits.Count("max-sequential-words", options.rules.max_sequential_words,
               "Words that one call may step through on a sequential stream");
  limits.Count("max-states", options.rules.max_states, "States of one generator");
  limits.Count("max-namespaces", options.rules.max_namespaces, "Namespaces in the store");
  limits.Count("token-namespaces", options.quota.namespaces, "Namespaces of one token");
  limits.Size("token-stored-bytes", options.quota.stored_bytes,
              "States and request ids of one token, or of everyone if there are no tokens");
  limits.Size<int64_t>("memory-budget", draws.memory_budget, "Memory for replies in progress",
                       int64_t{16} << 20);
  limits.Count("max-streams", draws.max_streams, "Streaming calls at once");
  limits.Count("max-small-calls", options.max_small_calls, "Other calls at once", 8);
  HoldLimits& holding = options.holding;
  limits.Size("max-held-bytes", holding.bytes, "Held tensors, on all devices together");
  limits.Size("token-held-bytes", holding.token_bytes, "Held tensors of one token");
  limits.Time("max-lease", holding.longest_lease, "A held tensor's lease", absl::Seconds(1));
  // The SDKs retry for up to a minute, and rely on ids outliving that.
  limits.Time("request-id-ttl", options.request_id_ttl, "The longest that an id is remembered",
              absl::Minutes(2));
}

int Fail(std::string_view message) {
  std::cerr << "tensorand-server: " << message << '\n';
  return EXIT_FAILURE;
}

// The parser quotes what it does not understand, which may be a database's URL.
std::string WithoutUrls(std::string message) {
  const size_t secret = std::min(message.find("://"), message.find("password="));
  return secret == std::string::npos ? message : message.replace(secret, std::string::npos, "...");
}

int Run(int argc, char** argv) {
  ServerOptions options{.state = DefaultStateFile()};
  CLI::App app("Serves random tensors over gRPC.", "tensorand-server");
  DeclareFlags(app, options);
  const CLI::Option* checks_health = app.add_flag(
      "--check-health", "Ask the running server at --health-listen, and exit with 0 if it serves");
  try {
    app.parse(argc, argv);
    RefuseIgnoredEnvironment(app);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ConfigError& error) {
    return Fail(WithoutUrls(absl::StrReplaceAll(
        error.what(), {{"INI was not able to parse", "config: there is no setting"}})));
  } catch (const CLI::ParseError& error) {
    return Fail(WithoutUrls(std::string(absl::StripPrefix(error.what(), "tensorand-server: "))));
  }
  // A failure to start is one line. After a start, the server logs the libraries' messages itself.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  if (*checks_health) {
    const absl::Status health = CheckHealth(options.health_listen);
    return health.ok() ? EXIT_SUCCESS : Fail(health.message());
  }

  // Blocked before any thread starts, so that only sigwait sees the first two. The others would
  // end the process where a failed write should.
  sigset_t stopping;
  sigemptyset(&stopping);
  sigaddset(&stopping, SIGTERM);
  sigaddset(&stopping, SIGINT);
  sigset_t blocked = stopping;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  const absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(options);
  if (!server.ok()) return Fail(server.status().message());
  std::cout << "listening on " << (*server)->address() << '\n' << std::flush;
  int signal = 0;
  sigwait(&stopping, &signal);
  (*server)->Drain();
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tensorand::server

int main(int argc, char** argv) try {
  return tensorand::server::Run(argc, argv);
} catch (const std::exception& error) {
  return tensorand::server::Fail(error.what());
}
