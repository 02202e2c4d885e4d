// What the streams refuse, and how their states move.
#include <cstring>
#include <limits>
#include <map>
#include <set>

#include "kernels/dispatch/backend.h"
#include "kernels/tensor/geometry.h"
#include "kernels/testing/testing.h"

namespace tensorand::test {
namespace {

constexpr std::array kStreams = {"paddle-cpu", "paddle-gpu:a100", "paddle-xpu", "torch-cpu",
                                 "torch-cuda:a100"};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

const Registry& registry = BuiltinRegistry();

const Stream& StreamOf(const State& state) { return *registry.FindStream(state.stream).value(); }

absl::StatusOr<Recipe> Plan(std::string_view stream, const TensorSpec& tensor,
                            const PlanOptions& options = {}) {
  return registry.Plan(Seeded(1, stream), tensor, options);
}

uint64_t OffsetAfter(std::string_view stream, const TensorSpec& tensor) {
  State state = Seeded(1, stream);
  Reserve(state, tensor);
  return state.position.offset;
}

// NVIDIA gives each card's CUDA cores; its compute capability fixes the rest.
TEST(GeometryTest, CardsAgreeWithTheirSpecifications) {
  const std::map<int, std::pair<int, int>> cores_and_threads = {
      {60, {64, 2048}},  {70, {64, 2048}},   {75, {64, 1024}},
      {80, {64, 2048}},  {86, {128, 1536}},  {89, {128, 1536}},
      {90, {128, 2048}}, {100, {128, 2048}}, {120, {128, 1536}}};
  const std::vector<std::tuple<std::string, int, int>> cards = {
      {"p100", 60, 3584},      {"v100", 70, 5120},       {"t4", 75, 2560},
      {"rtx2080ti", 75, 4352}, {"a30", 80, 3584},        {"a100", 80, 6912},
      {"a800", 80, 6912},      {"a10", 86, 9216},        {"a10g", 86, 10240},
      {"a40", 86, 10752},      {"rtx3090", 86, 10496},   {"rtx-a6000", 86, 10752},
      {"l4", 89, 7424},        {"l40", 89, 18176},       {"l40s", 89, 18176},
      {"rtx4080", 89, 9728},   {"rtx4090", 89, 16384},   {"rtx6000-ada", 89, 18176},
      {"h20", 90, 9984},       {"h100-pcie", 90, 14592}, {"h100-sxm", 90, 16896},
      {"h800-sxm", 90, 16896}, {"h200", 90, 16896},      {"gh200", 90, 16896},
      {"b200", 100, 18944},    {"rtx5090", 120, 21760}};
  for (const auto& [name, capability, cores] : cards) {
    const auto [cores_each, threads] = cores_and_threads.at(capability);
    EXPECT_EQ(ParseGeometry(name).value(), (Geometry{cores / cores_each, threads})) << name;
  }
}

TEST(GeometryTest, NamesAreReadAsPeopleTypeThemAndPinned) {
  EXPECT_EQ(ToString(Seeded(0, "Torch-CUDA:NVIDIA GeForce RTX 4090").stream),
            "torch-cuda@2.11:128x1536");
  EXPECT_EQ(ToString(Seeded(0, "paddle-gpu:H100_SXM").stream), "paddle-gpu@3.3:132x2048");
  EXPECT_EQ(ToString(Seeded(0, "torch-cpu").stream), "torch-cpu@2.14");
  EXPECT_THAT(registry.ParseStream("torch-cuda:h100").status().message(),
              testing::HasSubstr("h100-pcie, h100-sxm"));
  for (const char* text : {"torch-cuda", "torch-cpu:a100", "torch-cpu@2.8", "paddle-gpu:0x2048"}) {
    EXPECT_THAT(registry.ParseStream(text), Refuses("stream")) << text;
  }
}

TEST(GeometryTest, TheDriversNamesAreUnderstood) {
  for (const auto& [said, ours] :
       std::map<std::string, std::string>{{"NVIDIA H100 80GB HBM3", "h100-sxm"},
                                          {"NVIDIA H100 PCIe", "h100-pcie"},
                                          {"A100-SXM4-80GB", "a100"},
                                          {"NVIDIA A100 80GB PCIe", "a100"},
                                          {"Tesla V100-SXM2-16GB", "v100"},
                                          {"Tesla P100-PCIE-16GB", "p100"},
                                          {"NVIDIA GH200 480GB", "gh200"},
                                          {"NVIDIA RTX 6000 Ada Generation", "rtx6000-ada"},
                                          {"h100sxm", "h100-sxm"}}) {
    EXPECT_EQ(Seeded(0, "torch-cuda:" + said), Seeded(0, "torch-cuda:" + ours)) << said;
  }
  // Each of these has, or may have, fewer or more multiprocessors than the card that it is named
  // after.
  for (const std::string said :
       {"NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA GeForce RTX 3090 Ti",
        "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA H800 PCIe", "NVIDIA A100-SXM-64GB",
        "RTX 4080 12GB", "h100-pcie-94gb", "T4 SXM"}) {
    EXPECT_THAT(registry.ParseStream("torch-cuda:" + said), Refuses("stream")) << said;
  }
  EXPECT_THAT(registry.ParseStream("torch-cuda:NVIDIA H100").status().message(),
              testing::AllOf(testing::HasSubstr("h100-pcie, h100-sxm"),
                             testing::Not(testing::HasSubstr("a100"))));
}

TEST(RefusalTest, NamesWhatTheStreamHasInstead) {
  EXPECT_EQ(Plan("cinn", {Permutation{}, {4}}).status().message(),
            "distribution: cinn has no permutation; it has randint, uniform");
  EXPECT_EQ(Plan("paddle-xpu", {Uniform{}, {4}, DType::kFloat64}).status().message(),
            "dtype: paddle-xpu has no uniform in float64; it has float16, bfloat16, float32, "
            "complex64");
}

TEST(RefusalTest, ParametersMustFitWhatTheFrameworkTakes) {
  for (const char* paddle : {"paddle-cpu", "paddle-gpu:v100"}) {
    EXPECT_THAT(Plan(paddle, {RandInt{0, int64_t{1} << 31}, {4}}), Refuses("high"));
    EXPECT_THAT(Plan(paddle, {RandInt{INT32_MIN - int64_t{1}, 0}, {4}}), Refuses("low"));
    EXPECT_THAT(Plan(paddle, {RandInt{0, 9}, {4}}, {.op_seed = 3}), Refuses("op_seed"));
    EXPECT_THAT(Plan(paddle, {Uniform{0, 1e39}, {4}, DType::kFloat64}), Refuses("high"));
    EXPECT_THAT(Plan(paddle, {Uniform{-3e38, 3e38}, {4}}), Refuses("high"));
    EXPECT_THAT(Plan(paddle, {Normal{0, 1e39}, {4}, DType::kFloat64}), Refuses("std"));
    EXPECT_THAT(Plan(paddle, {Uniform{}, {4}}, {.op_seed = int64_t{1} << 31}), Refuses("op_seed"));
    EXPECT_THAT(Plan(paddle, {Exponential{}, {4}}, {.op_seed = 3}), Refuses("op_seed"));
    EXPECT_THAT(Plan(paddle, {Exponential{1e-50}, {4}, DType::kFloat64}), Refuses("rate"));
    EXPECT_THAT(Plan(paddle, {TruncatedNormal{0, 1e-50, -2, 2}, {4}}), Refuses("std"));
    EXPECT_THAT(Plan(paddle, {TruncatedNormal{0, 1, -2, kInfinity}, {4}}), Refuses("high"));
    EXPECT_THAT(Plan(paddle, {Binomial{int64_t{1} << 60}, {4}, DType::kInt64}), Refuses("n"));
    EXPECT_THAT(Plan(paddle, {Permutation{}, {int64_t{1} << 31}, DType::kInt64}), Refuses("shape"));
  }
  for (const char* torch : {"torch-cpu", "torch-cuda:v100"}) {
    EXPECT_THAT(Plan(torch, {Uniform{-6e4, 6e4}, {4}, DType::kFloat16}), Refuses("high"));
    EXPECT_THAT(Plan(torch, {Uniform{-1e308, 1e308}, {4}, DType::kFloat64}), Refuses("high"));
    EXPECT_THAT(Plan(torch, {Uniform{}, {4}}, {.op_seed = 0}), Refuses("op_seed"));
  }
  EXPECT_THAT(Plan("cinn", {Uniform{0, 2}, {4}}), Refuses("high"));
  EXPECT_THAT(Plan("paddle-xpu", {Uniform{1.001, 1.002}, {4}, DType::kBFloat16}), Refuses("high"));
  EXPECT_THAT(Plan("paddle-gpu:t4", {Uniform{}, {4}, DType::kFloat16}, {.op_seed = 1}),
              Refuses("dtype"));
  EXPECT_THAT(Plan("paddle-gpu:t4", {Uniform{}, {4}, DType::kFloat32, Diagonal{2, 1}}),
              Refuses("diag_num"));
}

TensorSpec Choices(const std::vector<double>& weights, int64_t samples, bool replace, DType dtype) {
  TensorSpec tensor{Categorical{.replace = replace}, {samples}, dtype};
  tensor.operands.push_back(Operand::Of("weights", {std::ssize(weights)}, weights).value());
  return tensor;
}

TEST(RefusalTest, WhatPaddleWouldOverflowOrLose) {
  EXPECT_THAT(Plan("paddle-cpu", {Poisson{3e9}, {4}, DType::kInt64}), Refuses("rate"));
  EXPECT_THAT(Plan("paddle-cpu", {Dirichlet{2e38}, {4}}), Refuses("concentration"));
  for (const char* paddle : {"paddle-cpu", "paddle-gpu:v100"}) {
    for (const std::vector<double>& weights : {std::vector{3e38, 3e38}, {1, 1e-60}}) {
      EXPECT_THAT(Plan(paddle, Choices(weights, 2, false, DType::kInt64)), Refuses("weights"));
      EXPECT_THAT(Plan(paddle, Choices(weights, 2, false, DType::kFloat64)), IsOk());
    }
  }
}

TEST(RefusalTest, WhatIsNotKnownOfPaddleOnAGpu) {
  EXPECT_THAT(Plan("paddle-gpu:t4", Choices({1, 2}, 1, true, DType::kInt64)), Refuses("replace"));
  EXPECT_THAT(Plan("paddle-gpu:t4", {Dirichlet{}, {4}}), Refuses("distribution"));
}

TEST(RefusalTest, ATruncatedNormalThatPyTorchCouldNotFinish) {
  EXPECT_THAT(Plan("torch-cpu", {TruncatedNormal{0, 1, 1, kInfinity}, {4}}), Refuses("high"));
  EXPECT_THAT(Plan("torch-cpu", {TruncatedNormal{0, 1, 5, 1e6}, {4}}), Refuses("high"));
  EXPECT_THAT(Plan("torch-cpu", {TruncatedNormal{0, 1e-300, 1, 2}, {4}}), Refuses("high"));
  EXPECT_THAT(Plan("torch-cpu", {TruncatedNormal{}, {4}}), IsOk());

  // The mean and the lower cut-off are on either side of the point half way between two floats.
  const double half_way = 1 + 0x1p-24;
  const State state = Seeded(1, "torch-cpu");
  const Recipe stuck =
      Plan("torch-cpu", {TruncatedNormal{half_way - 1e-13, 1e-12, half_way + 1e-13, 2}, {99}})
          .value();
  EXPECT_THAT(StreamOf(state).Advance(state, stuck, {}), Refuses("std"));
}

TEST(RefusalTest, RecipesFromElsewhereAreChecked) {
  Recipe recipe = Plan("paddle-cpu", {Uniform{}, {4}}, {.op_seed = 5}).value();
  recipe.start.position.offset = 1;
  EXPECT_THAT(registry.Validate(recipe), Refuses("offset"));
  recipe = Plan("cinn", {Uniform{}, {4}}).value();
  recipe.op_seeded = false;
  EXPECT_THAT(registry.Validate(recipe), Refuses("op_seeded"));
  for (const char* stream : kStreams) {
    recipe = Plan(stream, {Uniform{}, {4}}, {.arithmetic = Arithmetic::kHardware}).value();
    EXPECT_EQ(recipe.arithmetic, Arithmetic::kPortable);
    recipe.arithmetic = Arithmetic::kHardware;
    EXPECT_THAT(registry.Validate(recipe), Refuses("arithmetic")) << stream;
  }
}

TEST(StateTest, DamagedPositionsAreRefused) {
  for (const char* stream : {"paddle-cpu", "paddle-xpu", "torch-cpu"}) {
    State state = Seeded(1, stream);
    Reserve(state, {Uniform{}, {4}});
    const std::string engine = state.position.engine;
    std::string beyond = engine;
    beyond[2498] = 1;
    for (const std::string& damaged : {engine.substr(1), beyond, std::string(engine.size(), 0)}) {
      state.position.engine = damaged;
      EXPECT_THAT(registry.Validate(state), Refuses("engine")) << stream;
    }
  }
  const auto at = [](std::string_view stream, uint64_t offset) {
    return registry.Validate(State{Seeded(0, stream).stream, 0, {offset}});
  };
  EXPECT_THAT(at("torch-cuda:t4", 6), Refuses("offset"));
  EXPECT_THAT(at("paddle-gpu:t4", 6), IsOk());
  EXPECT_THAT(at("paddle-gpu:t4", uint64_t{1} << 63), Refuses("offset"));
  EXPECT_THAT(at("paddle-xpu", uint64_t{1} << 40), Refuses("offset"));
  EXPECT_THAT(at("cinn", 1), Refuses("offset"));
}

TEST(StateTest, EmptyDrawsAndOpSeedsLeaveItAlone) {
  for (const std::string_view stream : kStreams) {
    State state = Seeded(1, stream);
    state.position.offset = 8;
    const State before = state;
    Reserve(state, {Uniform{}, {3, 0}});
    if (stream.starts_with("paddle")) Reserve(state, {Uniform{}, {3}}, {.op_seed = 5});
    EXPECT_EQ(state, before) << stream;
  }
}

TEST(StateTest, ASequentialOffsetIsWordsToPassOver) {
  for (const char* stream : {"paddle-cpu", "torch-cpu"}) {
    State state = Seeded(3, stream);
    const Bytes tail = Draw(state, {Uniform{}, {3'000'005}}, Box{{{3'000'000}}});
    state.position.offset = 3'000'000;
    EXPECT_EQ(Draw(state, {Uniform{}, {5}}), tail);
    const Recipe recipe = Reserve(state, {Uniform{}, {5}});
    EXPECT_EQ(StreamOf(state).CostOf(recipe).sequential_words, 3'000'005);
    EXPECT_EQ(state.position.offset, 0);
  }
}

TEST(StateTest, OffsetsMoveAsTheFrameworksDo) {
  const TensorSpec doubles{Uniform{}, {3, 624, 1085}, DType::kFloat64};
  EXPECT_EQ(OffsetAfter("torch-cuda:h200", doubles), 16);
  EXPECT_EQ(OffsetAfter("paddle-gpu:h200", doubles), 8);
  EXPECT_EQ(OffsetAfter("paddle-gpu:h200", {Normal{}, {5}, DType::kComplex64}), 8);
  EXPECT_EQ(OffsetAfter("torch-cuda:h200", {Uniform{}, {int64_t{1} << 29}}), 1988);
  EXPECT_EQ(OffsetAfter("torch-cuda:h200", {Uniform{}, {4295008411}}), 31824);
  // 2^35 launches of 2^28 doubles in rounds of 512, and as much again that is wasted.
  EXPECT_EQ(OffsetAfter("torch-cuda:1x256", {Uniform{}, {kMaxElements}, DType::kComplex128}),
            uint64_t{1} << 57);

  State state = Seeded(1, "torch-cuda:t4");
  state.position.offset = (uint64_t{1} << 63) - 4;
  EXPECT_THAT(StreamOf(state).Advance(state, registry.Plan(state, doubles).value(), {}),
              FailsWith(absl::StatusCode::kOutOfRange, "offset:"));
}

TEST(StateTest, SkippingAheadGoesSomewhereNewEachTime) {
  for (const char* stream : kStreams) {
    std::vector<State> states(3, Seeded(1, stream));
    std::set<Bytes> draws;
    for (State& state : std::span(states).subspan(1)) {
      state.position = StreamOf(state).SkipAhead(state.position).value();
    }
    for (const State& state : states) draws.insert(Draw(state, {Uniform{}, {8}}));
    EXPECT_EQ(draws.size(), 3) << stream;
  }
}

TEST(StateTest, CinnTakesEntropyWithoutAnOpSeedAndRecordsIt) {
  State state = Seeded(1, "cinn");
  std::set<Bytes> draws;
  for (const std::optional<int64_t> op_seed : {std::optional<int64_t>(), {}, {-1}, {-1}}) {
    const Recipe recipe = Reserve(state, {Uniform{}, {8}}, {.op_seed = op_seed});
    EXPECT_EQ(Expand(recipe), Expand(recipe));
    draws.insert(Expand(recipe));
  }
  EXPECT_EQ(draws.size(), 4);
  EXPECT_EQ(state, Seeded(1, "cinn"));
}

TEST(TorchBytesTest, ACheckpointGoesOnWhereItWasMade) {
  for (const char* stream : {"torch-cpu", "torch-cuda:a100"}) {
    State state = Seeded(~uint64_t{0}, stream);
    // The three normals leave a spare one in the generator, and the 616 uniforms empty its words.
    for (const TensorSpec& tensor : std::vector<TensorSpec>{
             {Uniform{}, {0}}, {Normal{}, {3}}, {Uniform{}, {616}}, {Uniform{}, {1}}}) {
      Reserve(state, tensor);
      const std::string bytes = registry.EncodeFrameworkState(state).value();
      EXPECT_EQ(registry.DecodeFrameworkState(stream, bytes).value(), state);
      EXPECT_THAT(registry.DecodeFrameworkState(stream, bytes + "x"), Refuses("data"));
    }
  }
  EXPECT_THAT(registry.EncodeFrameworkState(Seeded(1, "paddle-cpu")), Refuses("stream"));
}

TEST(TorchBytesTest, HasPyTorchsLayoutAndReadsItsOlderForms) {
  State state = Seeded(42, "torch-cpu");
  Reserve(state, {Uniform{}, {10}});
  std::string bytes = registry.EncodeFrameworkState(state).value();
  const auto put = [&](size_t at, auto value) { std::memcpy(&bytes[at], &value, sizeof value); };
  ASSERT_EQ(bytes.size(), 5056);
  std::array<uint32_t, 6> head{};
  std::memcpy(head.data(), bytes.data(), sizeof head);
  EXPECT_THAT(head, testing::ElementsAre(42, 0, 615, 1, 10, 0));

  bytes.resize(5048);
  EXPECT_EQ(registry.DecodeFrameworkState("torch-cpu", bytes).value(), state);
  put(5016, 0.25);  // a spare normal of radius 1.5, a quarter of a turn round
  put(5032, 1.5);
  put(5040, 1);
  EXPECT_THAT(DrawValues(registry.DecodeFrameworkState("torch-cpu", bytes).value(), {Normal{}, {}}),
              testing::ElementsAre(1.5));
  put(8, 700);
  EXPECT_THAT(registry.DecodeFrameworkState("torch-cpu", bytes), Refuses("data"));

  bytes.assign(816, '\xFF');
  put(800, std::array<uint64_t, 2>{7, 12});
  EXPECT_EQ(registry.DecodeFrameworkState("torch-cuda:t4", bytes).value(),
            (State{Seeded(0, "torch-cuda:t4").stream, 7, {12}}));
}

TEST(SequentialTest, LongWorkStopsWhenAskedAndCanBeTriedAgain) {
  const StopToken stop([] { return absl::CancelledError("gone"); });
  const auto cancelled = FailsWith(absl::StatusCode::kCancelled, "gone");
  const int64_t huge = int64_t{1} << 50;
  for (const auto& [stream, tensor] : std::vector<std::pair<std::string, TensorSpec>>{
           {"numpy", {Normal{}, {huge}}},
           {"torch-cpu", {TruncatedNormal{0, 1, -2, 2}, {huge}}},
           {"torch-cpu", {Permutation{}, {2'000'000}}},
           {"paddle-cpu", {Permutation{}, {2'000'000}}},
           {"paddle-cpu", {Dirichlet{}, {2'000'000}}},
           {"paddle-cpu", Choices(std::vector(5000, 1.0), 5000, false, DType::kInt64)},
           {"paddle-cpu", {Normal{}, {huge}}}}) {
    const State state = Seeded(1, stream);
    const Recipe recipe = Plan(stream, tensor).value();
    if (tensor.shape.front() == huge) {
      EXPECT_THAT(StreamOf(state).Advance(state, recipe, stop), cancelled);
    }
    Bytes last(SizeOf(tensor.dtype));
    Expansion expansion = Prepare(recipe, Box{{{tensor.shape.front() - 1}}});
    EXPECT_THAT(expansion.Read(0, last, stop), cancelled);
    if (tensor.shape.front() == huge) continue;
    EXPECT_THAT(expansion.Read(0, last), IsOk());
    EXPECT_EQ(last, Expand(recipe, Box{{{tensor.shape.front() - 1}}}));
  }
}

TEST(SequentialTest, CostsAreKnownBeforehand) {
  const auto cost = [](const TensorSpec& tensor) {
    return StreamOf(Seeded(1, "torch-cpu")).CostOf(Plan("torch-cpu", tensor).value());
  };
  EXPECT_EQ(cost({Normal{}, {1000}, DType::kComplex128}).sequential_words, 4000);
  EXPECT_EQ(cost({Permutation{}, {1000}}).scratch_bytes, 4000);
  EXPECT_EQ(cost({TruncatedNormal{0, 0.02, -2, 2}, {1000}}).sequential_words, 1000);
  EXPECT_GT(cost({TruncatedNormal{0, 1, -2, 2}, {1000}}).sequential_words, 3000);
  EXPECT_EQ(cost({Normal{}, {kMaxElements}, DType::kComplex128}).sequential_words, UINT64_MAX);
}

}  // namespace
}  // namespace tensorand::test
