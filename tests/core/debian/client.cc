// Uses the C++ SDK, and the system's Abseil from both before and after its headers.
#include <absl/status/statusor.h>
// The SDK.
#include <tensorand/block_generator.h>
#include <tensorand/client.h>
// The system's again.
#include <absl/time/time.h>

#include <exception>
#include <sstream>
#include <stdexcept>

#include "holds.h"

namespace tr = tensorand::client;

static_assert(ABSL_LTS_RELEASE_VERSION != TENSORAND_ABSL_LTS_RELEASE_VERSION);
static_assert(!std::is_same_v<absl::Status, tensorand_absl::Status>);

template <typename Exception, typename Body>
static bool Throws(const Body& body) {
  try {
    body();
  } catch (const Exception&) {
    return std::uncaught_exceptions() == 0;
  }
  return false;
}

static absl::Status AsOurOwn(const tensorand_absl::Status& status) {
  return {static_cast<absl::StatusCode>(status.code()), std::string(status.message())};
}

extern "C" int Run() {
  const tr::OwnSeed seed{.seed = 42, .stream = "torch-cuda:a100"};
  const tr::Tensor first =
      tr::DrawLocally({.distribution = tr::Normal{}, .shape = {4}, .own_seed = seed}).value();
  const tr::Client client = tr::Client::Connect().value();
  HOLDS(client.SetState({tr::SeededState(seed).value()}).ok());
  HOLDS(client.Reserve({tr::Normal{}, {4}}).ok());
  const auto timeout = tensorand_absl::FromChrono(absl::ToChronoSeconds(absl::Minutes(1)));
  const tr::Tensor second = client.Draw({tr::Normal{}, {4}}, {.timeout = timeout}).value();
  for (const tr::Tensor& tensor : {first, second}) {
    const std::span<float> noise = tensor.View<float>().value();
    std::printf("%.4f %.4f %.4f %.4f\n", noise[0], noise[1], noise[2], noise[3]);
  }

  // Streams, threads and exceptions of the standard library pass between the two.
  HOLDS(client.Seed(1).ok());
  std::stringstream file;
  HOLDS(client.ExportNamespace(file).ok());
  HOLDS(client.ImportNamespace(file, tr::ImportMode::kReplay).value() == 1);
  HOLDS(tr::BlockGenerator(client).Reserve({tr::Uniform{}, {4}}).value().seed() == 1);

  const auto refused = client.Draw({tr::Normal{.std = -1}, {4}});
  HOLDS(absl::IsInvalidArgument(AsOurOwn(refused.status())));
  std::ostringstream printed;
  printed << refused.status();
  HOLDS(printed.str().starts_with("INVALID_ARGUMENT: std: "));
  HOLDS(Throws<std::exception>([&] { return refused.value(); }));
  const tr::Sink throwing{
      .begin = [](const tr::TensorInfo&) -> tensorand_absl::Status { throw std::range_error(""); }};
  HOLDS(Throws<std::range_error>([&] { return client.DrawTo({tr::Uniform{}, {4}}, throwing); }));
  return 0;
}
