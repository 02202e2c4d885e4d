// A program that uses every name that the first release's own headers gave. It must go on
// compiling and linking, and exits with 0 if the defaults are as they were. Never edit it to pass.
#include <tensorand/client.h>
#include <tensorand/held_tensor.h>
#include <tensorand/local.h>
#include <tensorand/options.h>
#include <tensorand/requests.h>
#include <tensorand/values.h>
#include <tensorand_plugin.h>

#include <cmath>
#include <cstddef>
#include <iostream>
#include <type_traits>

namespace {

int failures = 0;

#define HOLDS(...) \
  if (!(__VA_ARGS__)) ++failures, std::cerr << "no longer " #__VA_ARGS__ "\n"

// `Gives<T>(expression)` compiles if the expression's type is T.
template <typename T>
void Gives(const std::same_as<T> auto& /*value*/) {}

template <typename T>
void Returns(const absl::StatusOr<T>& /*result*/) {}

using Indices = std::vector<int64_t>;
using absl::Status;
using std::nullopt;
using std::optional;
using std::string;
using std::vector;

}  // namespace

namespace sdk {
using namespace tensorand::client;

void Draws(const Client& client, const DrawRequest& request, const Recipe& recipe,
           std::span<std::byte> bytes, const Sink& sink, const Buffer& out) {
  const CallOptions call{.request_id = "id", .timeout = absl::Seconds(1)};
  const Delivery delivery;
  Returns<Client>(Client::Connect());
  Returns<Client>(Client::Connect(ClientOptions::FromEnvironment()));
  Gives<Client>(client.InNamespace("name"));
  Gives<string>(client.name_space());

  // Once with the optional arguments, and once without.
  const auto with = [&](const auto&... options) {
    Returns<Tensor>(client.Draw(request, options...));
    Returns<TensorInfo>(client.DrawInto(request, bytes, options...));
    Returns<TensorInfo>(client.DrawTo(request, sink, options...));
    Returns<vector<Tensor>>(client.DrawBatch(std::span(&request, 1), options...));
    Returns<TensorInfo>(client.DrawLocally(request, out, options...));
    Returns<HeldTensor>(client.Hold(request, absl::Seconds(1), options...));
    Returns<Explanation>(client.Explain(request, options...));
    Returns<Recipe>(client.Reserve(request, options...));
    Returns<Tensor>(client.Expand(recipe, delivery, options...));
    Returns<TensorInfo>(client.ExpandInto(recipe, delivery, bytes, options...));
    Returns<TensorInfo>(client.ExpandTo(recipe, delivery, sink, options...));
  };
  with(call);
  with();
  Returns<HeldTensor>(client.Hold(request));
  Returns<Tensor>(client.Expand(recipe));

  Returns<TensorInfo>(Measure(request));
  Returns<TensorInfo>(Measure(recipe));
  Returns<TensorInfo>(Measure(recipe, delivery));
  Returns<TensorInfo>(ExpandLocally(recipe, delivery, out));
  Returns<Tensor>(ExpandLocally(recipe));
  Returns<Tensor>(ExpandLocally(recipe, delivery));
  Returns<TensorInfo>(ExpandLocallyTo(recipe, delivery, sink));
  Returns<Recipe>(ReserveLocally(request));
  Returns<TensorInfo>(DrawLocally(request, out));
  Returns<Tensor>(DrawLocally(request));
}

void States(const Client& client, const State& state, std::iostream& file) {
  const Scope scope{.device = "cpu", .kind = "gpu"};
  const auto with = [&](const auto&... options) {
    Gives<Status>(client.Seed(1, "native", scope, options...));
    Returns<vector<State>>(client.GetState(scope, 1, options...));
    Gives<Status>(client.SetState({state}, scope, nullopt, options...));
    Returns<Indices>(client.RegisterState({state}, scope, options...));
    Returns<Indices>(client.GetStateIndex(scope, options...));
    Gives<Status>(client.SetStateIndex({1}, scope, options...));
    Returns<vector<RegisteredState>>(client.ListStates(scope, options...));
    Gives<Status>(client.DropState({1}, scope, options...));
    Returns<Indices>(client.ForkState("label", scope, 1, options...));
    Returns<vector<NamespaceInfo>>(client.ListNamespaces(options...));
    Returns<NamespaceInfo>(client.SetNamespaceLifetime(absl::Hours(1), options...));
    Gives<Status>(client.DeleteNamespace(options...));
    Gives<Status>(client.ExportNamespace(file, options...));
    Returns<int64_t>(client.ImportNamespace(file, ImportMode::kReplay, options...));
    Returns<int64_t>(client.ImportNamespace(file, ImportMode::kSkipAhead, options...));
    Returns<vector<DeviceInfo>>(client.ListDevices(options...));
    Returns<vector<KernelInfo>>(client.ListKernels(options...));
  };
  with(CallOptions{});
  with();
  Gives<Status>(client.Seed(1));
  Returns<vector<State>>(client.GetState());
  Gives<Status>(client.SetState({state}));
  Returns<Indices>(client.RegisterState());
  Returns<Indices>(client.GetStateIndex());
  Gives<Status>(client.SetStateIndex({1}));
  Returns<vector<RegisteredState>>(client.ListStates());
  Gives<Status>(client.DropState({1}));
  Returns<Indices>(client.ForkState("label"));
  Returns<Indices>(client.ForkState("label", {}, {}, {}));

  Returns<State>(SeededState({.seed = 1, .stream = "native", .offset = 2, .label = "a"}));
  Returns<State>(DecodeFrameworkState("torch-cpu", "bytes"));
  Returns<string>(EncodeFrameworkState(state));
}

void Holding(HeldTensor& held, std::span<std::byte> bytes, const MappedTensor& mapped) {
  Gives<string>(held.handle());
  Gives<TensorInfo>(held.info());
  Gives<string>(held.device());
  Gives<absl::Time>(held.expire_time());
  const auto with = [&](const auto&... options) {
    Returns<Tensor>(held.Read(Box{}, options...));
    Returns<TensorInfo>(held.ReadInto(Box{}, bytes, options...));
    Returns<MappedTensor>(held.Map(options...));
    Gives<Status>(held.Renew(absl::Seconds(1), options...));
    Gives<Status>(held.Release(options...));
  };
  with(CallOptions{});
  with();
  Returns<Tensor>(held.Read());
  Gives<Status>(held.Renew());
  Gives<std::shared_ptr<std::byte>>(mapped.data);
  Gives<string>(mapped.device);
}

template <typename Message>
void Saving(const Saved<Message>& saved) {
  Returns<Saved<Message>>(Saved<Message>::FromJson(saved.ToJson()));
  Gives<std::string_view>(saved.stream());
  Gives<uint64_t>(saved.seed());
  Gives<uint64_t>(saved.offset());
  Gives<const Message*>(&saved.message());
  Gives<bool>(saved == saved);
}

void Results(const State& state, const Recipe& recipe, const Status& failure) {
  Saving<tensorand::v1::State>(state);
  Saving<tensorand::v1::Recipe>(recipe);
  Gives<optional<Recipe>>(RecipeOf(failure));
  Gives<optional<string>>(RequestIdOf(failure));

  const TensorInfo info{.recipe = recipe,
                        .shape = Shape{1},
                        .origin = Shape{0},
                        .dtype = DType::kBool,
                        .layout = Layout::kRowMajor,
                        .size_bytes = 1,
                        .device = "cpu",
                        .fallback_reason = "none"};
  const Tensor tensor(info, std::shared_ptr<std::byte>());
  Gives<TensorInfo>(tensor.info());
  Gives<Indices>(tensor.shape());
  Gives<std::span<std::byte>>(tensor.bytes());
  Returns<std::span<float>>(tensor.View<float>());
  Returns<std::span<BFloat16>>(tensor.View<BFloat16>());

  const KernelInfo kernel{
      .stream = "native", .distribution = "normal", .dtype = DType::kBool, .backend = "cpu"};
  Explanation{.kernel = kernel, .generator = "cpu", .info = info, .reasons = vector<string>{}};
  RegisteredState{.device = "cpu", .index = 0, .current = true, .state = state};
  NamespaceInfo{.name = "name", .expire_time = absl::InfiniteFuture()};
  DeviceInfo{.name = "", .backend = "", .description = "", .memory_bytes = 0, .geometry = ""};
  Sink{.begin = [](const TensorInfo&) { return Status(); },
       .write = [](std::span<const std::byte>) { return Status(); }};
}

// Designated initialisers also hold the members to their order.
void Requests() {
  const Selection selections[] = {
      All{},
      Box{.ranges = {Range{.start = 0, .stop = 1}}},
      Rows{.ids = Indices{}},
      Coo{.indices = vector<Indices>{}},
      Csr{.row_offsets = Indices{}, .columns = Indices{}},
      Shard{.mesh = {MeshAxis{.size = 2, .dimension = 0}}, .rank = 1, .order = vector<int32_t>{}}};
  const Distribution distributions[] = {Uniform{.low = 0, .high = 1},
                                        RandInt{.low = 0, .high = absl::int128(1) << 63},
                                        Normal{.mean = 0, .std = 1},
                                        TruncatedNormal{.mean = 0, .std = 1, .low = 0, .high = 1},
                                        Bernoulli{.p = 1},
                                        Permutation{}};
  Gives<Uniform>(std::get<Uniform>(distributions[0]));
  Gives<All>(std::get<All>(selections[0]));
  DrawRequest{.distribution = distributions[0],
              .shape = {1},
              .dtype = DType::kFloat32,
              .diagonal = Diagonal{.num = 1, .step = 1, .value = 1},
              .device = "cpu",
              .index = 0,
              .own_seed = OwnSeed{},
              .op_seed = 1,
              .arithmetic = Arithmetic::kHardware,
              .delivery = Delivery{.selection = selections[0],
                                   .layout = Layout::kColumnMajor,
                                   .run_on = "cpu",
                                   .no_fallback = true},
              .like = {Example{.shape = {1},
                               .dtype = DType::kFloat32,
                               .device = "cpu",
                               .layout = Layout::kChannelsLast,
                               .selection = All{}}}};
  Buffer{.bytes = std::span<std::byte>(), .device = "gpu", .cuda_stream = nullptr};
  ClientOptions{.server = "",
                .name_space = "",
                .token = "",
                .token_file = "",
                .tls = true,
                .tls_ca = "",
                .tls_cert = "",
                .tls_key = "",
                .insecure = true,
                .timeout = absl::Seconds(1),
                .retry_for = absl::Seconds(1)};
}

void CheckDefaults() {
  const ClientOptions options;
  HOLDS(options.server == "127.0.0.1:50051" && options.name_space == "default");
  HOLDS(!options.tls && !options.insecure);
  HOLDS(options.timeout == absl::InfiniteDuration() && options.retry_for == absl::Minutes(1));
  HOLDS(Uniform{}.low == 0 && Uniform{}.high == 1);
  HOLDS(RandInt{}.low == 0);
  HOLDS(Normal{}.mean == 0 && Normal{}.std == 1);
  HOLDS(TruncatedNormal{}.mean == 0 && TruncatedNormal{}.std == 1);
  HOLDS(TruncatedNormal{}.low == -INFINITY && TruncatedNormal{}.high == INFINITY);
  HOLDS(Bernoulli{}.p == 0.5);
  HOLDS(Diagonal{}.num == 0 && Diagonal{}.step == 0 && Diagonal{}.value == 1);
  HOLDS(Range{}.start == 0 && !Range{}.stop && MeshAxis{}.size == 1 && Shard{}.rank == 0);
  HOLDS(OwnSeed{}.seed == 0 && OwnSeed{}.offset == 0 && !Delivery{}.no_fallback);
  HOLDS(std::holds_alternative<Uniform>(DrawRequest{}.distribution));
  HOLDS(std::holds_alternative<All>(Delivery{}.selection));
  HOLDS(std::is_same_v<Float16, tensorand::Float16>);
}

}  // namespace sdk

// What the SDK's headers bring with them.
namespace kernels {
using namespace tensorand;

using tensorand::Abs, tensorand::BitCast, tensorand::Clamp, tensorand::CopySign, tensorand::Fma,
    tensorand::DoubleFrom52Bits, tensorand::DoubleFrom53Bits, tensorand::MultiplyHigh,
    tensorand::OpenUnitInterval, tensorand::Polynomial, tensorand::Sqrt, tensorand::RoundTo,
    tensorand::Wide, tensorand::kIsHalf, tensorand::kIsFloat, tensorand::kIntegerDTypes,
    tensorand::kFloatDTypes, tensorand::kComplexDTypes, tensorand::ElementTypes,
    tensorand::kDTypeCount, tensorand::VisitDType, tensorand::VisitFloatDType;

template <typename T>
void CheckDType(DType dtype, int number, std::string_view name) {
  HOLDS(DTypeOf<T>() == dtype && static_cast<int>(dtype) == number && Name(dtype) == name);
  HOLDS(SizeOf(dtype) == sizeof(T) && *ParseDType(name) == dtype);
}

template <typename Kind>
void CheckDistribution(std::string_view name, DType usual) {
  HOLDS(Kind::kName == name && Name(Distribution(Kind{})) == name);
  HOLDS(Kind::kDefaultDType == usual && DefaultDType(Kind{}) == usual);
}

void Check() {
  CheckDType<bool>(DType::kBool, 1, "bool");
  CheckDType<int8_t>(DType::kInt8, 2, "int8");
  CheckDType<uint8_t>(DType::kUInt8, 3, "uint8");
  CheckDType<int16_t>(DType::kInt16, 4, "int16");
  CheckDType<int32_t>(DType::kInt32, 5, "int32");
  CheckDType<int64_t>(DType::kInt64, 6, "int64");
  CheckDType<Float16>(DType::kFloat16, 7, "float16");
  CheckDType<BFloat16>(DType::kBFloat16, 8, "bfloat16");
  CheckDType<float>(DType::kFloat32, 9, "float32");
  CheckDType<double>(DType::kFloat64, 10, "float64");
  CheckDType<std::complex<float>>(DType::kComplex64, 11, "complex64");
  CheckDType<std::complex<double>>(DType::kComplex128, 12, "complex128");
  CheckDistribution<Uniform>("uniform", DType::kFloat32);
  CheckDistribution<RandInt>("randint", DType::kInt64);
  CheckDistribution<Normal>("normal", DType::kFloat32);
  CheckDistribution<TruncatedNormal>("truncated-normal", DType::kFloat32);
  CheckDistribution<Bernoulli>("bernoulli", DType::kBool);
  CheckDistribution<Permutation>("permutation", DType::kInt64);

  HOLDS(IsFloat(DType::kFloat16) && IsComplex(DType::kComplex64));
  HOLDS(Float16::From(1).bits == 0x3C00 && static_cast<float>(BFloat16::From(2)) == 2);
  const IntegerRange range = ExactIntegers(DType::kInt8);
  HOLDS(range.least == -128 && range.greatest == 127 && LargestFinite(DType::kFloat16) == 65504);
  HOLDS(NearestValue(DType::kFloat16, 2049.5) == 2050);
  HOLDS(LeastValueFrom(DType::kFloat16, 2049) == 2050);
  HOLDS(GreatestValueUpTo(DType::kFloat16, 2049) == 2048);
  Gives<optional<ElementBytes>>(EncodeElement(DType::kBool, 1));

  HOLDS(ValidateShape({2, 3}).ok() && ElementCount({2, 3}) == 6 && kMaxElements >> 62 == 1);
  Gives<string>(ToString(Shape{2, 3}));
  const TensorSpec tensor{
      .distribution = Normal{}, .shape = {1}, .dtype = DType::kFloat32, .diagonal = nullopt};
  HOLDS(Validate(tensor).ok());
  const StreamId stream{.name = "torch-cuda",
                        .release = "2.11",
                        .geometry = Geometry{.multiprocessors = 108, .threads = 2048}};
  HOLDS(ToString(stream) == "torch-cuda@2.11:108x2048");
  const State state{.stream = stream, .seed = 1, .position = Position{.offset = 0, .engine = ""}};
  Recipe{.start = state, .tensor = tensor, .arithmetic = Arithmetic::kPortable, .op_seeded = false};
}

}  // namespace kernels

// A plug-in that is already compiled relies on the layout too.
#define AT(type, member, offset) static_assert(offsetof(type, member) == offset)
static_assert(TENSORAND_PLUGIN_VERSION >= 1 && sizeof(TensorandError::message) == 256);
static_assert(TENSORAND_FLOAT16 == 1 && TENSORAND_BFLOAT16 == 2);
static_assert(TENSORAND_FLOAT32 == 4 && TENSORAND_FLOAT64 == 8);
static_assert(std::is_same_v<decltype(tensorand_plugin_open(nullptr)), const TensorandPlugin*>);
AT(TensorandRuns, starts, 0);
AT(TensorandRuns, count, 8);
AT(TensorandRuns, length, 16);
AT(TensorandUniform, scalar_type, 0);
AT(TensorandUniform, key_count, 4);
AT(TensorandUniform, key, 8);
AT(TensorandUniform, offset, 16);
AT(TensorandUniform, unit, 24);
AT(TensorandUniform, width, 32);
AT(TensorandUniform, low, 40);
AT(TensorandUniform, least, 48);
AT(TensorandUniform, greatest, 56);
AT(TensorandDevice, description, 0);
AT(TensorandDevice, memory_bytes, 8);
AT(TensorandPlugin, version, 0);
AT(TensorandPlugin, kind, 8);
AT(TensorandPlugin, devices, 16);
AT(TensorandPlugin, device_count, 24);
AT(TensorandPlugin, uniform_scalar_types, 28);
AT(TensorandPlugin, fill_uniform, 32);

int main() {
  sdk::CheckDefaults();
  kernels::Check();
  return failures;
}
