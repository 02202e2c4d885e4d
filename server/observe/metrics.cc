#include "server/observe/metrics.h"

#include <unistd.h>

#include <exception>
#include <fstream>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "kernels/base/errors.h"
#include "kernels/base/version.h"
#include "prometheus/metric_family.h"

namespace tensorand::server {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;

Buckets Seconds() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60};
}

template <typename Kind>
prometheus::Family<Kind>& Declare(prometheus::Registry& registry, const std::string& name,
                                  const std::string& help) {
  return prometheus::detail::Builder<Kind>().Name(name).Help(help).Register(registry);
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

class Metrics::Readings final : public prometheus::Collectable {
 public:
  struct Reading {
    std::string name;
    std::string help;
    std::function<int64_t()> read;
  };

  void Add(Reading reading) { readings_.push_back(std::move(reading)); }

  std::vector<prometheus::MetricFamily> Collect() const override {
    using enum prometheus::MetricType;
    std::vector<prometheus::MetricFamily> families;
    for (const auto& [name, help, read] : readings_) {
      prometheus::ClientMetric sample;
      sample.counter.value = sample.gauge.value = static_cast<double>(read());
      families.push_back({name, help, name.ends_with("_total") ? Counter : Gauge, {sample}});
    }
    return families;
  }

 private:
  std::vector<Reading> readings_;
};

using prometheus::Counter;
using prometheus::Gauge;
using prometheus::Histogram;

Metrics::Metrics(std::span<const std::string> methods, std::span<const std::string> devices)
    : registry_(std::make_shared<prometheus::Registry>()),
      readings_(std::make_shared<Readings>()),
      calls_(Declare<Counter>(*registry_, "tensorand_calls_total", "Calls that have ended.")),
      calls_in_flight_(
          Declare<Gauge>(*registry_, "tensorand_calls_in_flight", "Calls in progress.").Add({})),
      fallbacks_(Declare<Counter>(*registry_, "tensorand_fallbacks_total",
                                  "Tensors sent that the CPU made in another device's place.")
                     .Add({})),
      store_up_(Declare<Gauge>(*registry_, "tensorand_store_up",
                               "Whether the store's latest transaction worked.")
                    .Add({}, 1.0)),
      store_failures_(Declare<Counter>(*registry_, "tensorand_store_failures_total",
                                       "Transactions that the store failed.")
                          .Add({})),
      commit_seconds_(Declare<Histogram>(*registry_, "tensorand_commit_seconds",
                                         "Time of a writing transaction, with its wait for a turn.")
                          .Add({}, Seconds())),
      commit_calls_(Declare<Histogram>(*registry_, "tensorand_commit_calls",
                                       "Calls that shared a writing transaction.")
                        .Add({}, Buckets{1, 2, 4, 8, 16, 32, 64, 128, 256})) {
  Declare<Gauge>(*registry_, "tensorand_build_info", "The release that is running.")
      .Add({{"version", kVersion}}, 1.0);
  auto& seconds = Declare<Histogram>(*registry_, "tensorand_call_seconds",
                                     "Time of a call; of a stream, with its waits for the reader.");
  for (const std::string& method : methods) {
    methods_[method] = {&calls_.Add({{"method", method}, {"code", "OK"}}),
                        &seconds.Add({{"method", method}}, Seconds())};
  }
  auto& sent = Declare<Counter>(*registry_, "tensorand_sent_bytes_total",
                                "Tensor data sent, by the device that made it.");
  for (const std::string& device : devices) sent_bytes_[device] = &sent.Add({{"device", device}});
  Watch("process_resident_memory_bytes", "Resident memory of the process.", ResidentBytes);
}

void Metrics::Watch(std::string name, std::string help, std::function<int64_t()> read) {
  readings_->Add({std::move(name), std::move(help), std::move(read)});
}

absl::StatusOr<std::string> Metrics::Listen(const std::string& address) {
  // The HTTP library would take a bare port to mean every interface, and a comma to mean a list.
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 || address.find(',') != std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port)) {
    return InvalidField("metrics-listen", Quoted(address), " is not HOST:PORT");
  }
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    return FieldError(absl::StatusCode::kUnavailable, "metrics-listen", "cannot listen on ",
                      Quoted(address), "; it is in use or is not this machine's");
  }
  exposer_->RegisterCollectable(registry_);
  exposer_->RegisterCollectable(readings_);
  return absl::StrCat(address.substr(0, colon + 1), exposer_->GetListeningPorts().front());
}

void Metrics::EndCall(const CallReport& call) {
  const MethodSeries& series = methods_.at(call.method);
  series.seconds->Observe(absl::ToDoubleSeconds(call.time));
  if (call.status.ok()) {
    series.succeeded->Increment();
  } else {
    const std::string code = absl::StatusCodeToString(call.status.code());
    calls_.Add({{"method", std::string(call.method)}, {"code", code}}).Increment();
  }
  calls_in_flight_.Decrement();
}

void Metrics::CountSent(std::string_view device, int64_t bytes) {
  if (const auto known = sent_bytes_.find(device); known != sent_bytes_.end()) {
    known->second->Increment(static_cast<double>(bytes));
  }
}

void Metrics::CountGroup(const GroupReport& group) {
  store_up_.Set(group.outcome.ok() ? 1 : 0);
  if (!group.outcome.ok()) {
    store_failures_.Increment();
  } else if (group.wrote) {
    commit_seconds_.Observe(absl::ToDoubleSeconds(group.time));
    commit_calls_.Observe(static_cast<double>(group.callers));
  }
}

}  // namespace tensorand::server
