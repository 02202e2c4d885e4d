// Times one expansion, or a memset of as many bytes, into memory that has been touched before.

#include <cstring>
#include <ctime>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/time/time.h"
#include "bench/gpu_timer.h"
#include "benchmark/benchmark.h"
#include "hwy/targets.h"
#include "kernels/base/errors.h"
#include "kernels/builtin.h"
#include "kernels/dispatch/devices.h"
#include "kernels/dispatch/expansion.h"
#include "kernels/selection/layout.h"

namespace tensorand {
namespace {

struct Options {
  std::string stream = "native";
  std::string distribution = "uniform";
  std::string dtype;
  int64_t high = 1000;
  bool hardware = false;
  int64_t bytes = 0;
  int64_t columns = 0;
  int64_t rows = 0;
  int64_t first_column = 0;
  std::string layout = "row-major";
  std::string device = "cpu";
  bool to_host = false;
  int threads = 1;
  std::string isa;
  bool memset = false;
  int repetitions = 7;
};

std::map<std::string, Distribution> Distributions(int64_t high) {
  std::map<std::string, Distribution> by_name;
  for (const Distribution& distribution : EveryDistribution()) {
    by_name.emplace(Name(distribution), distribution);
  }
  by_name[std::string(RandInt::kName)] = RandInt{.high = high};
  by_name[std::string(TruncatedNormal::kName)] = TruncatedNormal{.low = -2, .high = 2};
  return by_name;
}

void Describe(CLI::App& app, Options& options) {
  app.option_defaults()->always_capture_default();
  app.add_option("--stream", options.stream);
  app.add_option("--distribution", options.distribution, "Truncated normals are cut at +-2")
      ->check(CLI::IsMember(Distributions(0)));
  app.add_option("--dtype", options.dtype, "The default is the distribution's");
  app.add_option("--high", options.high, "Of randint, which starts at 0");
  app.add_flag("--hardware", options.hardware, "Use the GPU's approximate arithmetic");
  app.add_option("--bytes", options.bytes, "Of output; 0 is 256 MiB, or 4 GiB in a GPU's memory")
      ->transform(CLI::AsSizeValue(false));
  CLI::Option* columns =
      app.add_option("--columns", options.columns, "Select so many columns of 4096")
          ->check(CLI::Range(1, 4096));
  app.add_option("--first-column", options.first_column)->needs(columns);
  app.add_option("--rows", options.rows, "Select random rows of this width from 10^10")
      ->check(CLI::Range(1, 1 << 20))
      ->excludes(columns);
  app.add_option("--layout", options.layout, "Others fill N x 4096, or N x 64 x 64 x 64");
  app.add_option("--device", options.device);
  app.add_flag("--to-host", options.to_host, "Deliver a GPU's output to pinned host memory");
  app.add_option("--threads", options.threads, "One is timed by its CPU time; 0 is all cores")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--isa", options.isa, "The instruction set; the default is the CPU's best")
      ->check(CLI::IsMember({"avx2", "avx512"}));
  app.add_flag("--memset", options.memset, "Time memset or cudaMemset instead");
  app.add_option("--repetitions", options.repetitions)->check(CLI::Range(2, 100000));
}

absl::StatusOr<Expansion> Prepare(const Options& options, TensorSpec tensor, const Target& target) {
  const int64_t elements = ElementCount(tensor.shape);
  Selection selection;
  if (options.columns > 0) {
    tensor.shape = {elements / options.columns, 4096};
    selection = Box{{{}, {options.first_column, options.first_column + options.columns}}};
  } else if (options.rows > 0) {
    tensor.shape = {10'000'000'000, options.rows};
    Rows rows{std::vector<int64_t>(elements / options.rows)};
    std::mt19937_64 engine(elements);
    for (int64_t& id : rows.ids) id = static_cast<int64_t>(engine() % tensor.shape.front());
    selection = std::move(rows);
  }
  TENSORAND_ASSIGN_OR_RETURN(const Layout layout, ParseLayout(options.layout));
  if (layout == Layout::kColumnMajor) tensor.shape = {elements >> 12, 4096};
  if (layout == Layout::kChannelsLast) tensor.shape = {elements >> 18, 64, 64, 64};
  const Registry& registry = BuiltinRegistry();
  TENSORAND_ASSIGN_OR_RETURN(const StreamId stream, registry.ParseStream(options.stream));
  const Arithmetic arithmetic = options.hardware ? Arithmetic::kHardware : Arithmetic::kPortable;
  TENSORAND_ASSIGN_OR_RETURN(const Recipe recipe,
                             registry.Plan({stream, 1}, tensor, {.arithmetic = arithmetic}));
  TENSORAND_ASSIGN_OR_RETURN(Region region, Region::Resolve(tensor.shape, selection, layout));
  return Expansion::Create(registry, recipe, std::move(region), target);
}

// Does the work once, and returns the seconds that it took.
using Trial = std::function<absl::StatusOr<double>()>;

absl::StatusOr<double> TimeOnHost(clockid_t clock, absl::FunctionRef<absl::Status()> work) {
  timespec start{};
  timespec end{};
  clock_gettime(clock, &start);
  TENSORAND_RETURN_IF_ERROR(work());
  clock_gettime(clock, &end);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(end) - absl::DurationFromTimespec(start));
}

absl::Status Memset(ThreadPool& pool, std::span<std::byte> out) {
  const size_t threads = pool.parallelism();
  pool.ParallelFor(pool.parallelism(), [&](size_t i) {
    const size_t first = out.size() * i / threads;
    std::memset(&out[first], 1, out.size() * (i + 1) / threads - first);
  });
  return absl::OkStatus();
}

absl::Status Report(const std::string& name, int repetitions, int64_t bytes, const Trial& trial) {
  absl::Status status = trial().status();  // Touches the memory and loads the kernel.
  const auto time = [&](benchmark::State& state) {
    for (auto unused : state) {
      const absl::StatusOr<double> seconds = trial();
      status.Update(seconds.status());
      state.SetIterationTime(seconds.value_or(1));
    }
    state.SetBytesProcessed(bytes);
  };
  TENSORAND_RETURN_IF_ERROR(status);
  benchmark::RegisterBenchmark(name, time)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(repetitions)
      ->ReportAggregatesOnly()
      ->Unit(benchmark::kMillisecond);
  benchmark::RunSpecifiedBenchmarks();
  return status;
}

absl::Status ReportSkipped(const std::string& reason) {
  benchmark::RegisterBenchmark("skipped",
                               [&](benchmark::State& state) { state.SkipWithMessage(reason); });
  benchmark::RunSpecifiedBenchmarks();
  return absl::OkStatus();
}

absl::Status Run(const Options& options) {
  if (!options.isa.empty()) {
    const int64_t target = options.isa == "avx2" ? HWY_AVX2 : HWY_AVX3;
    if ((hwy::SupportedTargets() & target) == 0)
      return ReportSkipped("the CPU lacks " + options.isa);
    hwy::SetSupportedTargetsForTest(target);
  }
  Devices devices(options.threads);
  TENSORAND_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(options.device));
  const absl::StatusOr<Device*> found = devices.Find(name);
  if (!found.ok()) return ReportSkipped("there is no " + name.ToString());
  Device& device = **found;
  const bool gpu = name.kind == kGpuKind;
  const bool resident = gpu && !options.to_host;

  TensorSpec tensor{Distributions(options.high).at(options.distribution)};
  if (!options.dtype.empty()) {
    TENSORAND_ASSIGN_OR_RETURN(tensor.dtype, ParseDType(options.dtype));
  }
  const int64_t wanted = options.bytes > 0 ? options.bytes : int64_t{resident ? 4096 : 256} << 20;
  tensor.shape = {wanted / SizeOf(tensor.dtype)};
  TENSORAND_ASSIGN_OR_RETURN(Expansion expansion,
                             Prepare(options, tensor, {device, devices.cpu(), false}));
  const size_t bytes = ElementCount(expansion.shape()) * SizeOf(tensor.dtype);
  TENSORAND_ASSIGN_OR_RETURN(const HostBuffer buffer, resident
                                                          ? device.memory()->Allocate(bytes, bytes)
                                                          : device.AllocateHost(bytes));
  const std::span out(buffer.get(), bytes);

  const auto enqueue = [&] {
    return options.memset ? EnqueueMemset(out) : expansion.ReadResident(0, out, {StopToken()});
  };
  const auto fill = [&] {
    return options.memset ? Memset(devices.pool(), out) : expansion.Read(0, out);
  };
  const clockid_t clock = !gpu && options.threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
  return Report(
      options.memset ? "memset" : absl::StrCat(options.distribution, "/", Name(tensor.dtype)),
      options.repetitions, bytes,
      [&] { return resident ? TimeOnGpu(name.ordinal, enqueue) : TimeOnHost(clock, fill); });
}

}  // namespace
}  // namespace tensorand

int main(int argc, char** argv) {
  CLI::App app("Times a kernel. Google Benchmark's --benchmark_* options apply too.");
  tensorand::Options options;
  tensorand::Describe(app, options);
  static const std::string kHelp = app.help();
  benchmark::Initialize(&argc, argv, [] { std::cout << kHelp; });
  CLI11_PARSE(app, argc, argv);
  const absl::Status status = tensorand::Run(options);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
