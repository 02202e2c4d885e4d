#include "client/cli/bench_command.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/table.h"
#include "kernels/base/entropy.h"

namespace tensorand::cli {
namespace {

using client::Client;
using Clock = std::chrono::steady_clock;

// One call. Returns the bytes that it received.
using Work = std::function<absl::StatusOr<int64_t>(const Client&)>;

struct Load {
  int64_t clients = 8;
  absl::Duration duration = absl::Seconds(5);
  std::optional<double> rate;  // of all clients together
};

struct Tally {
  std::vector<Clock::duration> latencies;  // of the calls that succeeded
  int64_t bytes = 0;
  int64_t errors = 0;
  absl::Status first_error;
};

absl::StatusOr<Load> ParseLoad(const BenchFlags& flags) {
  constexpr int64_t kMostClients = 1000;
  constexpr absl::Duration kLongest = absl::Minutes(10);  // Every latency is kept.
  Load load;
  TENSORAND_RETURN_IF_ERROR(Read("clients", flags.clients, ParseInteger, load.clients));
  TENSORAND_RETURN_IF_ERROR(Read("duration", flags.duration, ParseTime, load.duration));
  TENSORAND_RETURN_IF_ERROR(Read("rate", flags.rate, ParseReal, load.rate));
  if (load.clients < 1 || load.clients > kMostClients) {
    return InvalidField("clients", "must be from 1 to ", kMostClients);
  }
  if (load.duration <= absl::ZeroDuration() || load.duration > kLongest) {
    return InvalidField("duration", "must be positive, and at most ", kLongest);
  }
  if (load.rate && !(*load.rate >= 1 && std::isfinite(*load.rate))) {
    return InvalidField("rate", "must be at least 1 call a second");
  }
  return load;
}

absl::StatusOr<int64_t> BytesOf(const absl::StatusOr<client::TensorInfo>& info) {
  if (!info.ok()) return info.status();
  return info->size_bytes;
}

absl::StatusOr<Work> MakeWork(const std::string& name, const client::DrawRequest& request,
                              const Client& first) {
  const client::Sink discard{[](const client::TensorInfo&) { return absl::OkStatus(); },
                             [](std::span<const std::byte>) { return absl::OkStatus(); }};
  if (name == "draw") {
    return [=](const Client& client) { return BytesOf(client.DrawTo(request, discard)); };
  }
  if (name == "reserve") {
    return [=](const Client& client) -> absl::StatusOr<int64_t> {
      TENSORAND_RETURN_IF_ERROR(client.Reserve(request).status());
      return 0;
    };
  }
  TENSORAND_ASSIGN_OR_RETURN(const client::Recipe recipe, first.Reserve(request));
  client::Delivery delivery = request.delivery;
  if (delivery.run_on.empty()) delivery.run_on = request.device;
  return [=](const Client& client) { return BytesOf(client.ExpandTo(recipe, delivery, discard)); };
}

// Each client has its own connection, and they start on different servers.
absl::StatusOr<std::vector<Client>> ConnectAll(client::ClientOptions options, int64_t count) {
  absl::StrAppend(&options.name_space, "-bench-", absl::Hex(SystemEntropy()));
  std::vector<std::string> servers = absl::StrSplit(options.server, ',');
  std::vector<Client> clients;
  while (std::ssize(clients) < count) {
    options.server = absl::StrJoin(servers, ",");
    TENSORAND_ASSIGN_OR_RETURN(Client client, Client::Connect(options));
    clients.push_back(std::move(client));
    std::ranges::rotate(servers, servers.begin() + 1);
  }
  return clients;
}

// At a fixed rate, latency counts from when a call was due, so a stall shows in every call that
// it held up.
Tally Drive(const Client& client, const Work& work, Clock::time_point due, Clock::time_point end,
            std::optional<Clock::duration> period) {
  Tally tally;
  while (due < end && Clock::now() < end) {
    std::this_thread::sleep_until(due);
    const absl::StatusOr<int64_t> bytes = work(client);
    const Clock::time_point now = Clock::now();
    if (bytes.ok()) {
      tally.latencies.push_back(now - due);
      tally.bytes += *bytes;
    } else {
      ++tally.errors;
      tally.first_error.Update(bytes.status());
    }
    due = period ? due + *period : now;
  }
  return tally;
}

Tally DriveAll(const std::vector<Client>& clients, const Work& work, const Load& load) {
  const Clock::duration gap =
      absl::ToChronoNanoseconds(load.rate ? absl::Seconds(1 / *load.rate) : absl::ZeroDuration());
  const auto period = load.rate ? std::optional(gap * load.clients) : std::nullopt;
  const Clock::time_point start = Clock::now();
  const Clock::time_point end = start + absl::ToChronoNanoseconds(load.duration);
  std::vector<Tally> tallies(clients.size());
  std::vector<std::jthread> threads;
  threads.reserve(clients.size());
  for (int64_t i = 0; i < load.clients; ++i) {
    threads.emplace_back(
        [&, i] { tallies[i] = Drive(clients[i], work, start + gap * i, end, period); });
  }
  threads.clear();
  std::this_thread::sleep_until(end);

  Tally total;
  for (const Tally& tally : tallies) {
    total.latencies.insert(total.latencies.end(), tally.latencies.begin(), tally.latencies.end());
    total.bytes += tally.bytes;
    total.errors += tally.errors;
    total.first_error.Update(tally.first_error);
  }
  return total;
}

absl::Status Report(Tally& tally, Clock::duration elapsed, bool json) {
  std::ranges::sort(tally.latencies);
  const int64_t calls = std::ssize(tally.latencies);
  const auto per_second = [&](int64_t count) -> int64_t {
    return std::llround(static_cast<double>(count) /
                        std::chrono::duration<double>(elapsed).count());
  };
  const auto microseconds = [&](int64_t per_mille) -> int64_t {
    if (calls == 0) return 0;
    const int64_t rank = (calls * per_mille + 999) / 1000;
    return tally.latencies[rank - 1] / std::chrono::microseconds(1);
  };
  Table table({"calls", "errors", "calls_per_second", "bytes_per_second", "p50_us", "p90_us",
               "p99_us", "p999_us", "max_us"});
  table.Add({calls, tally.errors, per_second(calls), per_second(tally.bytes), microseconds(500),
             microseconds(900), microseconds(990), microseconds(999), microseconds(1000)});
  return table.Print(json);
}

}  // namespace

absl::Status RunBench(const client::ClientOptions& options, const BenchFlags& flags) {
  if (flags.work != "draw" && flags.work != "reserve" && flags.work != "expand") {
    return InvalidField("work", Quoted(flags.work), " is not one of draw, reserve, expand");
  }
  TENSORAND_ASSIGN_OR_RETURN(const Load load, ParseLoad(flags));
  TENSORAND_ASSIGN_OR_RETURN(const client::DrawRequest request, ParseDraw(flags.draw));
  TENSORAND_ASSIGN_OR_RETURN(const std::vector<Client> clients, ConnectAll(options, load.clients));

  // The lifetime tidies up after a run that is killed.
  const Client& first = clients.front();
  TENSORAND_RETURN_IF_ERROR(first.SetNamespaceLifetime(load.duration + absl::Hours(1)).status());
  const absl::Cleanup tidy = [&] { first.DeleteNamespace().IgnoreError(); };
  TENSORAND_RETURN_IF_ERROR(first.Seed(0, flags.stream));
  TENSORAND_ASSIGN_OR_RETURN(const Work work, MakeWork(flags.work, request, first));
  TENSORAND_RETURN_IF_ERROR(work(first).status());
  for (const Client& client : clients) TENSORAND_RETURN_IF_ERROR(client.ListDevices().status());

  const Clock::time_point start = Clock::now();
  Tally tally = DriveAll(clients, work, load);
  TENSORAND_RETURN_IF_ERROR(Report(tally, Clock::now() - start, flags.json));
  return tally.first_error;
}

}  // namespace tensorand::cli
