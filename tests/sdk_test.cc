// The C++ SDK against a real server process.
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <array>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/flags/declare.h"
#include "absl/flags/flag.h"
#include "absl/time/clock.h"
#include "client/cpp/block_generator.h"
#include "client/cpp/client.h"
#include "client/cpp/local.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/testing/matchers.h"
#include "tests/server_process.h"

ABSL_DECLARE_FLAG(std::vector<std::string>, grpc_experiments);

namespace tensorand::client {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::IsOk;
using test::Refuses;
using ::testing::ElementsAre;
using ::testing::Pair;
using Bytes = std::vector<std::byte>;

Bytes BytesOf(const absl::StatusOr<Tensor>& tensor) {
  return {tensor.value().bytes().begin(), tensor.value().bytes().end()};
}

DrawRequest Seeded(DrawRequest request, uint64_t offset = 0) {
  request.own_seed = {.seed = 7, .offset = offset};
  return request;
}

class Sdk : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_THAT(client_.Seed(7), IsOk()); }

  uint64_t Offset() const { return client_.GetState().value().front().offset(); }

  ServerProcess server_;
  Client client_ = Client::Connect({.server = server_.address()}).value();
  // Small enough for one message, and large enough for several chunks.
  const DrawRequest small_{Uniform{}, {3, 4}};
  const DrawRequest large_{Normal{}, {700, 1001}};
};

TEST_F(Sdk, WithNoDTypeADrawHasItsLibrarysAndABufferForAnotherMovesNothing) {
  const DrawRequest own{.distribution = Uniform{},
                        .shape = {3, 4},
                        .own_seed = OwnSeed{.seed = 42, .stream = "numpy"}};
  const Tensor expected = DrawLocally(own).value();
  EXPECT_EQ(expected.View<double>().value()[0], 0.7739560485559633);  // default_rng(42).random()

  Bytes narrow(Measure(small_)->size_bytes);
  Bytes wide(Measure(own)->size_bytes);
  ASSERT_THAT(client_.Seed(42, "numpy"), IsOk());
  EXPECT_THAT(client_.DrawInto(small_, narrow), Refuses("out"));
  EXPECT_THAT(client_.DrawLocally(small_, {narrow}), Refuses("out"));
  EXPECT_EQ(BytesOf(client_.Draw(small_)), BytesOf(expected));
  for (const bool locally : {false, true}) {
    ASSERT_THAT(client_.SeedWords(std::array{42U}, "numpy"), IsOk());
    std::ranges::fill(wide, std::byte{});
    EXPECT_THAT(locally ? client_.DrawLocally(small_, {wide}) : client_.DrawInto(small_, wide),
                IsOk());
    EXPECT_EQ(wide, BytesOf(expected));
  }
}

TEST_F(Sdk, ViewsAreTyped) {
  const Tensor tensor = client_.Draw({RandInt{5, 6}, {2}, DType::kInt16}).value();
  EXPECT_THAT(tensor.View<int16_t>().value(), ElementsAre(5, 5));
  EXPECT_THAT(tensor.View<float>(), Refuses("dtype"));
  EXPECT_EQ(tensor.info().device, "cpu");
}

TEST_F(Sdk, EveryPathGivesTheSameBytes) {
  for (const DrawRequest& request : {small_, large_}) {
    ASSERT_THAT(client_.Seed(7), IsOk());
    const Bytes expected = BytesOf(client_.Draw(request));
    const Recipe recipe = client_.Reserve(Seeded(request)).value();
    EXPECT_EQ(ReserveLocally(Seeded(request)).value(), recipe);
    EXPECT_EQ(Recipe::FromJson(recipe.ToJson()).value(), recipe);
    EXPECT_TRUE(BytesOf(client_.Expand(recipe)) == expected);
    EXPECT_TRUE(BytesOf(ExpandLocally(recipe)) == expected);
    EXPECT_TRUE(BytesOf(DrawLocally(Seeded(request))) == expected);
    EXPECT_TRUE(BytesOf(client_.Hold(Seeded(request)).value().Read()) == expected);

    Bytes into(Measure(request).value().size_bytes);
    ASSERT_THAT(client_.DrawInto(request, into), IsOk());
    EXPECT_TRUE(into == BytesOf(DrawLocally(Seeded(request, 1))));
    ASSERT_THAT(client_.DrawLocally(request, {into}), IsOk());
    EXPECT_TRUE(into == BytesOf(client_.Draw(Seeded(request, 2))));
  }
}

TEST_F(Sdk, LocalExpansionIgnoresTheCallersFloatingPointMode) {
  const DrawRequest subnormal = Seeded({Normal{.std = 1e-39}, {1 << 20}});
  const Bytes expected = BytesOf(client_.Draw(subnormal));
  const unsigned usual = _mm_getcsr();
  const unsigned odd = usual | _MM_FLUSH_ZERO_ON | _MM_ROUND_UP;
  _mm_setcsr(odd);
  const Bytes local = BytesOf(DrawLocally(subnormal));
  const unsigned after = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_TRUE(local == expected);
  EXPECT_EQ(after & ~_MM_EXCEPT_MASK, odd & ~_MM_EXCEPT_MASK);
}

TEST_F(Sdk, ABufferOfTheWrongSizeIsRefusedBeforeReserving) {
  Bytes memory(49);
  EXPECT_THAT(client_.DrawInto(small_, memory), Refuses("out"));
  EXPECT_THAT(client_.DrawLocally(small_, {memory}), Refuses("out"));
  EXPECT_THAT(client_.DrawLocally(small_, {std::span(memory).subspan(1)}), Refuses("out"));
  EXPECT_THAT(client_.DrawLocally(small_, {std::span(memory).first(48), "gpu:63"}),
              FailsWith(StatusCode::kNotFound, "out:"));
  EXPECT_EQ(Offset(), 0);
}

TEST_F(Sdk, ABatchIsItsDrawsInOrder) {
  const std::vector<DrawRequest> requests = {small_, {Bernoulli{}, {0}}, {Permutation{}, {9}}};
  const std::vector<Tensor> tensors = client_.DrawBatch(requests).value();
  ASSERT_EQ(tensors.size(), 3);
  EXPECT_EQ(BytesOf(tensors[0]), BytesOf(DrawLocally(Seeded(requests[0]))));
  EXPECT_THAT(tensors[1].shape(), ElementsAre(0));
  EXPECT_EQ(BytesOf(tensors[2]), BytesOf(DrawLocally(Seeded(requests[2], 1))));
}

TEST_F(Sdk, AFailedSinkDoesNotLoseTheDraw) {
  const Sink failing{[](const TensorInfo&) { return absl::OkStatus(); },
                     [](std::span<const std::byte>) { return absl::UnavailableError("full"); }};
  const absl::Status failure = client_.DrawTo(large_, failing).status();
  EXPECT_THAT(failure, FailsWith(StatusCode::kUnavailable, "full"));
  EXPECT_EQ(Offset(), 1);
  const Bytes expected = BytesOf(DrawLocally(Seeded(large_)));
  EXPECT_TRUE(BytesOf(client_.Expand(RecipeOf(failure).value())) == expected);
  EXPECT_TRUE(BytesOf(client_.Draw(large_, {RequestIdOf(failure).value()})) == expected);
}

TEST_F(Sdk, ALongStreamOutlivesItsServerButEndsWithItsSink) {
  constexpr size_t kMiB = size_t{1} << 20;
  std::optional<ServerProcess> server(std::in_place);
  const std::string address = server->address();
  const DrawRequest request = Seeded({Uniform{}, {25 * kMiB}});
  Bytes taken;
  const auto write = [&, caller = std::this_thread::get_id()](std::span<const std::byte> piece) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    if (taken.size() == 3 * kMiB) server.emplace(address);
    if (taken.size() == 60 * kMiB) return absl::UnavailableError("full");
    taken.insert(taken.end(), piece.begin(), piece.end());
    return absl::OkStatus();
  };
  const Sink sink{[](const TensorInfo&) { return absl::OkStatus(); }, write};
  EXPECT_THAT(Client::Connect({.server = address}).value().DrawTo(request, sink),
              FailsWith(StatusCode::kUnavailable, "full"));
  Bytes expected = BytesOf(DrawLocally(request));
  expected.resize(60 * kMiB);
  EXPECT_TRUE(taken == expected);
}

TEST_F(Sdk, ADeadlineEndsACall) {
  server_.Signal(SIGSTOP);
  EXPECT_THAT(client_.Draw(Seeded(large_), {.timeout = absl::Milliseconds(50)}),
              FailsWith(StatusCode::kDeadlineExceeded, "timeout:"));
  server_.Signal(SIGCONT);
  EXPECT_THAT(client_.Draw(small_), IsOk());
}

TEST_F(Sdk, AServerThatRestartedBetweenCallsNeedsNoRetry) {
  std::optional<ServerProcess> server(std::in_place);
  const std::string address = server->address();
  const Client client =
      Client::Connect({.server = address, .retry_for = absl::ZeroDuration()}).value();
  const Bytes before = BytesOf(client.Draw(Seeded(small_)));
  server.emplace(address);
  absl::SleepFor(absl::Seconds(1));
  EXPECT_EQ(BytesOf(client.Draw(Seeded(small_))), before);
}

TEST_F(Sdk, StatesAndNamespaces) {
  const std::vector<State> start = client_.GetState().value();
  EXPECT_THAT(start, ElementsAre(SeededState({.seed = 7}).value()));
  EXPECT_THAT(client_.RegisterState(start).value(), ElementsAre(1));
  EXPECT_THAT(client_.ForkState("a", {.kind = "cpu"}).value(), ElementsAre(2));
  EXPECT_THAT(client_.GetStateIndex().value(), ElementsAre(1));
  EXPECT_THAT(client_.SetStateIndex({5}), FailsWith(StatusCode::kNotFound, "index:"));
  EXPECT_THAT(client_.DropState({0}), IsOk());

  std::stringstream backup;
  ASSERT_THAT(client_.ExportNamespace(backup), IsOk());
  const Client copy = client_.InNamespace("copy");
  EXPECT_EQ(copy.ImportNamespace(backup, ImportMode::kReplay).value(), 2);
  EXPECT_EQ(copy.ListStates().value().back().state, client_.GetState({}, 2).value().front());
  EXPECT_THAT(client_.DeleteNamespace(), IsOk());
  EXPECT_EQ(client_.ListNamespaces().value().size(), 1);
}

TEST_F(Sdk, AHeldTensorIsReadInPartsUntilItIsReleased) {
  HeldTensor held = client_.Hold(large_, absl::Minutes(5)).value();
  const Box box{{{3, 9}, {1000}}};
  EXPECT_EQ(BytesOf(held.Read(box)), BytesOf(ExpandLocally(held.info().recipe.value(), {box})));
  const absl::Time first = held.expire_time();
  EXPECT_THAT(held.Renew(absl::Minutes(10)), IsOk());
  EXPECT_GT(held.expire_time(), first);
  EXPECT_THAT(held.Release(), IsOk());
  EXPECT_THAT(held.Read(), FailsWith(StatusCode::kNotFound, "handle:"));
}

TEST_F(Sdk, ALayoutThatTheStreamLacksIsRefusedBeforeTheStateMoves) {
  ASSERT_THAT(client_.Seed(1, "torch-cpu"), IsOk());
  const State before = client_.GetState().value().front();
  DrawRequest request = small_;
  request.delivery.layout = Layout::kColumnMajor;
  std::array<float, 12> out{};
  EXPECT_THAT(client_.DrawLocally(request, {std::as_writable_bytes(std::span(out))}),
              Refuses("layout"));
  EXPECT_TRUE(client_.GetState().value().front() == before);
}

TEST_F(Sdk, AnIdFromBeforeTheCallersOwnReseedIsRefused) {
  const Client late = Client::Connect({.server = server_.address()}).value();
  const DrawRequest streamed{Normal{}, {2'000'000}};
  ASSERT_THAT(client_.Seed(7, "", {}, {"seed"}), IsOk());
  const Bytes first = BytesOf(client_.Draw(small_, {"small"}));
  ASSERT_THAT(client_.Draw(streamed, {"streamed"}), IsOk());
  ASSERT_THAT(client_.Hold(small_, std::nullopt, {"held"}), IsOk());
  ASSERT_THAT(client_.DrawBatch({&small_, 1}, {"batch"}), IsOk());
  ASSERT_THAT(client_.InNamespace("").Seed(8), IsOk());

  const auto stale = FailsWith(StatusCode::kAlreadyExists, "request_id: ");
  EXPECT_THAT(client_.Draw(small_, {"small"}), stale);
  EXPECT_THAT(client_.Reserve(small_, {"small"}), stale);
  EXPECT_THAT(client_.Draw(streamed, {"streamed"}), stale);
  EXPECT_THAT(client_.Hold(small_, std::nullopt, {"held"}), stale);
  EXPECT_THAT(client_.DrawBatch({&small_, 1}, {"batch"}), stale);
  EXPECT_THAT(client_.Seed(7, "", {}, {"seed"}), stale);
  ASSERT_THAT(late.Seed(7, "", {}, {"seed"}), IsOk());
  EXPECT_EQ(BytesOf(late.Draw(small_, {"small"})), first);
  EXPECT_EQ(Offset(), 0);
}

TEST_F(Sdk, ABatchOfASequentialStreamMayHaveTenThousandDraws) {
  ASSERT_THAT(client_.Seed(1, "torch-cpu"), IsOk());
  EXPECT_EQ(client_.DrawBatch(std::vector(10'000, small_)).value().size(), 10'000);
}

TEST_F(Sdk, ParametersMayBeTensors) {
  const std::vector<double> rates = {0, 1e6};
  const DrawRequest request{.distribution = Poisson{},
                            .shape = {2},
                            .operands = {Operand::Of("rate", {2}, rates).value()}};
  const Tensor counts = client_.Draw(request).value();
  EXPECT_THAT(counts.View<int64_t>().value(), ElementsAre(0, ::testing::Gt(990'000)));
  EXPECT_EQ(BytesOf(DrawLocally(Seeded(request))), BytesOf(counts));

  const Recipe recipe = counts.info().recipe.value();
  EXPECT_THAT(ExpandLocally(recipe), Refuses("rate"));
  EXPECT_EQ(BytesOf(client_.Expand(WithOperands(recipe, request.operands).value())),
            BytesOf(counts));
}

TEST_F(Sdk, AReservationBringsTheValuesThatDecideWhereTheStateGoes) {
  const std::vector<double> rates = {3, 1e6};
  const DrawRequest request{.distribution = Poisson{},
                            .shape = {2},
                            .operands = {Operand::Of("rate", {2}, rates).value()}};
  ASSERT_THAT(client_.Seed(7, "numpy"), IsOk());
  ASSERT_THAT(client_.Draw(request), IsOk());
  const Bytes next = BytesOf(client_.Draw(small_));
  ASSERT_THAT(client_.Seed(7, "numpy"), IsOk());
  ASSERT_THAT(client_.Reserve(request), IsOk());
  EXPECT_EQ(BytesOf(client_.Draw(small_)), next);
}

TEST_F(Sdk, ALocalGeneratorGoesOnAsAServersDoes) {
  for (const char* stream : {"native", "torch-cpu", "torch-cuda:a100", "numpy"}) {
    ASSERT_THAT(client_.Seed(7, stream), IsOk());
    LocalGenerator generator = LocalGenerator::Seeded({.seed = 7, .stream = stream}).value();
    EXPECT_EQ(BytesOf(generator.Draw(small_)), BytesOf(client_.Draw(small_)));
    EXPECT_EQ(generator.Reserve(large_).value(), client_.Reserve(large_).value());
    Bytes too_small(40);
    EXPECT_THAT(generator.Draw(small_, {too_small}), Refuses("out"));
    EXPECT_THAT(generator.Draw(Seeded(small_)), Refuses("seed"));
    const State saved = generator.state();
    const Bytes next = BytesOf(client_.Draw(small_));
    EXPECT_EQ(BytesOf(generator.Draw(small_)), next);
    EXPECT_EQ(BytesOf(LocalGenerator::From(saved).value().Draw(small_)), next);
  }
}

TEST_F(Sdk, ThreadsAndChildrenNeverRepeatALocalGeneratorsDraws) {
  LocalGenerator generator = LocalGenerator::Seeded({.seed = 7}).value();
  const auto draw_many = [&] {
    for (int i = 0; i < 500; ++i) EXPECT_THAT(generator.Draw(small_), IsOk());
  };
  std::thread other(draw_many);
  draw_many();
  other.join();
  EXPECT_EQ(generator.state().offset(), 1000);
  EXPECT_EQ(generator.Fork("a").value().state(), SeededState({.seed = 7, .label = "a"}).value());

  const pid_t child = fork();
  if (child == 0) {
    const bool refused = absl::IsFailedPrecondition(generator.Reserve(small_).status());
    _exit(refused && generator.Fork("child").value().Reserve(small_).ok() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Sdk, ABlocksRefusedDrawTakesNothingAndALongOneGetsALongerBlock) {
  BlockGenerator blocks(client_, {.size = 8});
  Bytes too_small(40);
  EXPECT_THAT(blocks.Draw(small_, {too_small}), Refuses("out"));
  EXPECT_EQ(blocks.Reserve(small_).value().offset(), 0);

  ASSERT_THAT(client_.Seed(7, "torch-cuda:1x256"), IsOk());
  Bytes values(size_t{700} * 1001 * sizeof(float));
  const Recipe recipe = blocks.Draw(large_, {values}).value().recipe.value();
  EXPECT_TRUE(values == BytesOf(client_.Expand(recipe)));
  const uint64_t taken = 700 * 1001 / 256;
  EXPECT_GE(client_.Reserve(small_).value().offset(), recipe.offset() + taken);
}

TEST_F(Sdk, BlocksGiveEachPositionOnce) {
  BlockGenerator first(client_, {.size = 3});
  BlockGenerator second(client_, {.size = 5});
  std::set<Bytes> seen;
  for (int i = 0; i < 40; ++i) {
    Bytes values(48);
    const TensorInfo info = (i % 3 == 0 ? first : second).Draw(small_, {values}).value();
    EXPECT_EQ(BytesOf(client_.Expand(info.recipe.value())), values);
    seen.insert({values, BytesOf(client_.Draw(small_))});
  }
  EXPECT_EQ(seen.size(), 80);
}

TEST_F(Sdk, BlocksFollowTheirClientsChanges) {
  BlockGenerator blocks(client_, {.size = 100});
  const auto next = [&] {
    const Recipe recipe = blocks.Reserve(small_).value();
    return std::pair(recipe.seed(), recipe.offset());
  };
  EXPECT_THAT(next(), Pair(7, 0));
  for (uint64_t seed = 0; seed < 20; ++seed) {
    ASSERT_THAT(client_.InNamespace("default").Seed(seed / 2), IsOk());
    EXPECT_THAT(next(), Pair(seed / 2, 0));
  }
  ASSERT_THAT(client_.Seed(1, "", {.device = "gpu:3"}), IsOk());
  EXPECT_THAT(next(), Pair(9, 1));
  ASSERT_THAT(client_.RegisterState({SeededState({.seed = 30}).value()}), IsOk());
  EXPECT_THAT(next(), Pair(30, 0));
  ASSERT_THAT(client_.SetStateIndex({0}), IsOk());
  std::stringstream backup;
  ASSERT_THAT(client_.ExportNamespace(backup), IsOk());
  EXPECT_THAT(next(), Pair(9, 200));
  ASSERT_THAT(client_.ImportNamespace(backup, ImportMode::kReplay), IsOk());
  EXPECT_THAT(next(), Pair(9, 200));
  ASSERT_THAT(client_.SetState({SeededState({.seed = 40, .offset = 5}).value()}), IsOk());
  EXPECT_THAT(next(), Pair(40, 5));
}

TEST_F(Sdk, TheProcessIsTunedOnlyWhenAsked) {
  ASSERT_THAT(client_.Draw(large_), IsOk());
  EXPECT_THAT(absl::GetFlag(FLAGS_grpc_experiments), ElementsAre());
  ASSERT_THAT(Client::Connect({.server = server_.address(), .tune_process = true}), IsOk());
  EXPECT_THAT(absl::GetFlag(FLAGS_grpc_experiments), ElementsAre("-event_engine_client"));
}

TEST_F(Sdk, AForkedChildIsRefusedAtOnce) {
  const pid_t child = fork();
  if (child == 0) _exit(absl::IsFailedPrecondition(client_.Draw(small_).status()) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace tensorand::client
