#include <malloc.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>
#include <sstream>
#include <string>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "kernels/base/version.h"
#include "kernels/builtin.h"
#include "proto/json.h"
#include "server/flag_group.h"
#include "server/server.h"
#include "server/store_flags.h"

namespace tensorand::server {
namespace {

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

  FlagGroup basics(app, "Basics");
  basics.Address("listen", options.listen, "HOST:PORT or unix:PATH; port 0 picks a free one");
  basics.Count("threads", options.threads, "CPU threads for one tensor; 0 is all cores", 0, 4096);
  basics.Value("plugin", options.plugins, "A device's shared library; may be repeated")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->default_str("");
  basics.Time("drain-delay", options.drain_delay, "After SIGTERM, how long new calls are taken");
  basics.Time("drain-timeout", options.drain_timeout, "How long running calls then have");

  DeclareStoreFlags(app, options.store);

  FlagGroup access(app, "Access");
  access.Value("tls-cert", options.access.tls_cert, "The server's certificate chain, as PEM");
  access.Value("tls-key", options.access.tls_key, "Its private key, as PEM");
  access.Value("tls-client-ca", options.access.tls_client_ca,
               "Require client certificates from this CA");
  access.Value("tokens", options.access.tokens, "Require a bearer token from this JSON file");
  access.Switch("insecure", options.access.insecure,
                "Face a network without TLS or authentication");
  access.Switch("cuda-ipc", options.holding.cuda_ipc, "Let clients map tensors held on a GPU");

  FlagGroup observing(app, "Observing");
  observing.Address("metrics-listen", options.metrics_listen,
                    "HOST:PORT for /metrics, in plain HTTP");
  observing.Address("health-listen", options.health_listen,
                    "HOST:PORT for gRPC health, without TLS");
  observing.Choice(
      "log-calls", options.log_calls, "Which calls are logged",
      {{"none", LoggedCalls::kNone}, {"failed", LoggedCalls::kFailed}, {"all", LoggedCalls::kAll}});

  FlagGroup limits(app, "Limits");
  DrawLimits& draws = options.limits;
  limits.Count("max-rank", draws.max_rank, "Dimensions of a tensor", 0, kMaxRank);
  limits.Count<int64_t>("max-elements", draws.max_elements, "Elements of a logical tensor", 1,
                        kMaxElements);
  limits.Size("max-call-bytes", draws.max_call_bytes, "Data returned by one call");
  limits.Size("max-request-bytes", draws.max_request_bytes, "One request message", 1024);
  limits.Size<int64_t>("memory-budget", draws.memory_budget,
                       "Memory for requests and replies in progress", int64_t{16} << 20);
  limits.Count("max-streams", draws.max_streams, "Streaming calls at once");
  limits.Count("max-small-calls", draws.max_small_calls, "Other calls at once", 8);
  HoldLimits& holding = options.holding;
  limits.Size("max-held-bytes", holding.bytes, "Held tensors, on all devices together");
  limits.Size("token-held-bytes", holding.token_bytes, "Held tensors of one token");
  limits.Time("max-lease", holding.longest_lease, "A held tensor's lease", absl::Seconds(1));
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

int Serve(const ServerOptions& options) {
  // glibc would raise this once it saw large blocks, and keep them in every thread's heap.
  constexpr int kLargestKeptBlock = 5 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestKeptBlock);      // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 2 * kLargestKeptBlock);  // NOLINT(concurrency-mt-unsafe)

  // gRPC's older listener passes a request through fewer threads, and waking one takes longer than
  // a small draw does.
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  setenv("GRPC_EXPERIMENTS", "-event_engine_listener", /*overwrite=*/0);

  // Blocked before any thread starts, so that only this one sees the first two. The others would
  // end the process where a failed write should.
  sigset_t stopping;
  sigemptyset(&stopping);
  sigaddset(&stopping, SIGTERM);
  sigaddset(&stopping, SIGINT);
  sigset_t blocked = stopping;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  // Starting may hang on a disk, and must not make the process deaf.
  auto starting = std::async(std::launch::async, [&] { return Server::Start(options); });
  while (starting.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
    const timespec at_once{};
    if (sigtimedwait(&stopping, nullptr, &at_once) > 0) std::_Exit(Fail("stopped while starting"));
  }
  const absl::StatusOr<std::unique_ptr<Server>> server = starting.get();
  if (!server.ok()) return Fail(server.status().message());
  std::cout << "listening on " << (*server)->address() << '\n' << std::flush;
  int signal = 0;
  sigwait(&stopping, &signal);
  (*server)->Drain();
  return EXIT_SUCCESS;
}

int Run(int argc, char** argv) {
  ServerOptions options;
  CLI::App app("Serves random tensors over gRPC.", "tensorand-server");
  DeclareFlags(app, options);
  const CLI::Option* checks_health = app.add_flag(
      "--check-health", "Ask the running server at --health-listen, and exit with 0 if it serves");
  const CLI::Option* skips_ahead = app.add_flag(
      "--skip-ahead", "Repair the store at --state, move every state a long way on, and exit");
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
  if (*skips_ahead) {
    const absl::StatusOr<std::string> done = SkipAhead(options.store, BuiltinRegistry());
    if (!done.ok()) return Fail(done.status().message());
    std::cout << *done;
    return EXIT_SUCCESS;
  }
  return Serve(options);
}

}  // namespace
}  // namespace tensorand::server

int main(int argc, char** argv) try {
  return tensorand::server::Run(argc, argv);
} catch (const std::exception& error) {
  return tensorand::server::Fail(error.what());
}
