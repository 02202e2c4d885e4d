// Times calls to a server through the C++ SDK, or to its peer: a bare gRPC server of the same
// service, which does nothing but send constant bytes. service_rows.py runs it.
#include <grpcpp/grpcpp.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <iostream>
#include <thread>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_format.h"
#include "client/cpp/client.h"
#include "client/cpp/memory.h"
#include "client/cpp/polling.h"
#include "tensorand/v1/service.grpc.pb.h"

namespace tensorand {
namespace {

constexpr int64_t kChunkBytes = 1 << 20;

struct Options {
  std::string server;
  bool bare = false;
  bool tuned = false;
  int64_t bytes = 4096;
  int batch = 0;
  int clients = 1;
  int states = 0;
  int namespaces = 0;
  std::string device;
  double seconds = 2;
};

class BareService final : public v1::Tensorand::Service {
  grpc::Status Draw(grpc::ServerContext* /*context*/, const v1::DrawRequest* /*request*/,
                    v1::Tensor* /*reply*/) override {
    return grpc::Status::OK;
  }

  grpc::Status StreamDraw(grpc::ServerContext* /*context*/, const v1::DrawRequest* request,
                          grpc::ServerWriter<v1::TensorChunk>* writer) override {
    v1::TensorChunk chunk;
    chunk.set_data(absl::MakeCordFromExternal(constant_, [] {}));
    for (int64_t left = request->tensor().shape(0); left > 0 && writer->Write(chunk);) {
      left -= kChunkBytes;
    }
    return grpc::Status::OK;
  }

  const std::string constant_ = std::string(kChunkBytes, 'x');
};

void ServeBare() {
  BareService service;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;
  server->Wait();
}

// Makes one call each time, into a buffer of its own.
using Caller = std::function<void(int64_t turn)>;

Caller BareCaller(const Options& options) {
  client::KeepReadBuffers();
  if (options.tuned) client::PreferReadingOnCallersThreads();
  const std::shared_ptr stub = v1::Tensorand::NewStub(
      grpc::CreateChannel(options.server, grpc::InsecureChannelCredentials()));
  return [stub, out = std::vector<char>(options.bytes)](int64_t /*turn*/) mutable {
    grpc::ClientContext context;
    v1::DrawRequest request;
    if (std::ssize(out) < kChunkBytes) {
      v1::Tensor nothing;
      CHECK(stub->Draw(&context, request, &nothing).ok());
      return;
    }
    request.mutable_tensor()->add_shape(std::ssize(out));
    const auto reader = stub->StreamDraw(&context, request);
    auto next = out.begin();
    for (v1::TensorChunk chunk; reader->Read(&chunk);) {
      for (const std::string_view piece : chunk.data().Chunks()) {
        next = std::copy(piece.begin(), piece.end(), next);
      }
    }
    CHECK(reader->Finish().ok() && next == out.end());
  };
}

Caller SdkCaller(const Options& options) {
  const client::Client client =
      client::Client::Connect({.server = options.server, .tune_process = true}).value();
  client::DrawRequest draw{Uniform{}, {options.bytes / 4}};
  draw.device = options.device;
  if (options.batch > 0) {
    return [client, draws = std::vector(options.batch, draw)](int64_t /*turn*/) {
      CHECK_OK(client.DrawBatch(draws).status());
    };
  }
  return [=, out = std::vector<std::byte>(options.bytes)](int64_t turn) mutable {
    constexpr int64_t kScatter = 7919;
    if (options.states > 0) draw.index = turn * kScatter % options.states;
    const client::Client chosen =
        options.namespaces > 0
            ? client.InNamespace(absl::StrCat(turn * kScatter % options.namespaces))
            : client;
    CHECK_OK(chosen.DrawInto(draw, out).status());
  };
}

void Measure(const Options& options) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  constexpr size_t kFewestCalls = 3;
  std::vector<Caller> callers;
  for (int i = 0; i < options.clients; ++i) {
    callers.emplace_back(options.bare ? BareCaller(options) : SdkCaller(options))(0);
  }
  std::atomic<int64_t> turns = 0;
  std::vector<std::vector<double>> times(callers.size());
  const Clock::time_point start = Clock::now();
  {
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < callers.size(); ++i) {
      threads.emplace_back([&, i] {
        for (Clock::time_point last = Clock::now();
             Seconds(last - start).count() < options.seconds || times[i].size() < kFewestCalls;) {
          callers[i](turns++);
          const Clock::time_point now = Clock::now();
          times[i].push_back(Seconds(now - std::exchange(last, now)).count());
        }
      });
    }
  }
  const double elapsed = Seconds(Clock::now() - start).count();
  std::vector<double> all;
  for (const std::vector<double>& some : times) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all);
  absl::PrintF("{\"calls_per_second\": %g, \"median\": %g, \"p99\": %g}\n",
               static_cast<double>(all.size()) / elapsed, all[all.size() / 2],
               all[all.size() * 99 / 100]);
}

}  // namespace
}  // namespace tensorand

int main(int argc, char** argv) {
  tensorand::Options options;
  CLI::App app("Prints calls a second, and a call's median and 99th percentile in seconds.");
  app.add_option("--server", options.server, "Without it, be the bare server");
  app.add_flag("--bare", options.bare, "That server is a bare one");
  app.add_flag("--tuned", options.tuned, "A bare client has the SDK's choice of gRPC client");
  app.add_option("--bytes", options.bytes, "Of one draw; whole MiB, or less than one");
  app.add_option("--batch", options.batch, "Draws in a call");
  app.add_option("--clients", options.clients, "Threads, each with a connection");
  app.add_option("--states", options.states, "Spread the draws over this many indices");
  app.add_option("--namespaces", options.namespaces, "Or over namespaces 0, 1, ...");
  app.add_option("--device", options.device);
  app.add_option("--seconds", options.seconds);
  CLI11_PARSE(app, argc, argv);
  options.server.empty() ? tensorand::ServeBare() : tensorand::Measure(options);
}
