#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace tensorand::client {

struct ClientOptions {
  // The defaults below, with `server` to `insecure` overridden by TENSORAND_SERVER,
  // TENSORAND_NAMESPACE, TENSORAND_TOKEN and so on.
  static ClientOptions FromEnvironment();

  // HOST:PORT or unix:PATH. With several, separated by commas, the client fails over between
  // them; they must share one store.
  std::string server = "127.0.0.1:50051";
  std::string name_space = "default";

  std::string token;
  std::string token_file;  // holds the token, if that is empty
  bool tls = false;        // with the system's roots; any of the next three implies it
  std::string tls_ca;      // a PEM file of the roots to trust
  std::string tls_cert;    // a PEM file, for a server that asks for a certificate
  std::string tls_key;     // its key
  bool insecure = false;   // send the token beyond this machine without TLS

  absl::Duration timeout = absl::InfiniteDuration();
  // How long a call is retried while no server answers: up to a minute, so that the request id
  // outlives it. Until some server has answered once, about a second.
  absl::Duration retry_for = absl::Minutes(1);

  // Never called: what would mislead is refused.
  std::function<void(std::string_view)> warn;

  // A request id from before this client's own seed, set or switch is always refused. With this,
  // so is one from before anyone's: for a program that runs as one step of a script.
  bool refuse_stale_ids = false;

  // Makes calls quicker by changing gRPC's and malloc's settings for the whole process, for good.
  // gRPC heeds it only if it has not started yet.
  bool tune_process = false;
};

}  // namespace tensorand::client
