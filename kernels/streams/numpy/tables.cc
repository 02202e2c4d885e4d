#include "kernels/streams/numpy/tables.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "kernels/streams/engines/sampler_call.h"
#include "kernels/streams/native/many_masses.h"
#include "kernels/streams/numpy/binomial.h"
#include "kernels/streams/numpy/counts.h"
#include "kernels/streams/numpy/engine_at.h"
#include "kernels/streams/numpy/gammas.h"
#include "kernels/streams/numpy/python_samplers.h"

namespace tensorand::frameworks {
namespace {

constexpr std::array kReals = {DType::kFloat32, DType::kFloat64};

// How many words a double takes.
template <typename Engine>
constexpr int kWide = sizeof(double) / sizeof(typename Engine::Word);

absl::Status CheckWidth(const Uniform& uniform, DType dtype) {
  return uniform.high - uniform.low > LargestFinite(dtype) ? TooWide(uniform, dtype)
                                                           : absl::OkStatus();
}

// Each element of tensors is checked by CheckOperands.
absl::Status CheckTruncation(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  if (!tensor.operands.empty()) return absl::OkStatus();
  return native::CheckTruncation(std::get<TruncatedNormal>(tensor.distribution), tensor.dtype);
}

Cost CostOfTruncation(const Recipe& recipe) {
  return SequentialCost(recipe, recipe.tensor.operands.empty() ? 50 : 3000);
}

// RandomState works with 1 - p. Where that has lost p, it gives nonsense or never ends.
absl::Status CheckLegacyGeometric(const Geometric& geometric, DType /*dtype*/) {
  if (1 - geometric.p < 1) return absl::OkStatus();
  return InvalidField("p", Shortest(geometric.p), " is too small for numpy-legacy");
}

template <typename D>
absl::Status CheckLegacyTrials(const D& distribution, DType /*dtype*/) {
  if (distribution.n <= int64_t{1} << 53) return absl::OkStatus();
  return InvalidField("n", "must be at most 2^53 on numpy-legacy, not ", distribution.n);
}

absl::Status CheckLegacyDirichlet(const Dirichlet& dirichlet, DType /*dtype*/) {
  return CheckPositive("concentration", dirichlet.concentration);
}

// As in NumPy, the last category's probability is not read.
template <typename Engine>
absl::Status CheckMultinomial(const Recipe& recipe) {
  const TensorSpec& tensor = recipe.tensor;
  const auto& multinomial = std::get<Multinomial>(tensor.distribution);
  if (kIsLegacy<Engine>) TENSORAND_RETURN_IF_ERROR(CheckLegacyTrials(multinomial, tensor.dtype));
  const auto p = std::ranges::find(tensor.operands, "p", &Operand::parameter);
  const int64_t length = RowLength(tensor);
  double most = 0;
  if (p == tensor.operands.end() || LastSize(p->shape) == 1) {
    most = multinomial.p * static_cast<double>(length - 1);
  } else if (p->values != nullptr && !p->values->on_gpu) {
    const std::span numbers = p->values->numbers;
    for (size_t row = 0; row < numbers.size(); row += length) {
      double sum = 0;
      double lost = 0;  // by Kahan's method
      for (const uint64_t bits : numbers.subspan(row, length - 1)) {
        const double term = BitCast<double>(bits) - lost;
        lost = sum + term - sum - term;
        sum += term;
      }
      most = Max(most, sum);
    }
  }
  if (most <= 1 + 1e-12) return absl::OkStatus();
  return InvalidField("p", "without its last, a row sums to ", Shortest(most),
                      ", which is above 1");
}

// The time that an element takes, and the memory of a row.
template <int kWords>
Cost ByRows(const Recipe& recipe) {
  return SequentialCost(recipe, kWords, 16.0 * static_cast<double>(RowLength(recipe.tensor)));
}

template <typename Engine>
void SampleWords(Engine& engine, size_t count, std::byte* out) {
  if (out == nullptr) return engine.Skip(count);
  engine.Fill(reinterpret_cast<typename Engine::Word*>(out), count);
}

template <typename T, typename Word>
struct UniformSampler {
  using Value = T;
  static constexpr int kWords = 8 / sizeof(Word);

  double low;
  double width;

  TENSORAND_INLINE void operator()(const Word* words, Value* out) const {
    out[0] = static_cast<T>(low + width * Fraction(words));
  }
};

struct FloatUniformCall {
  float low;
  float width;

  void operator()(Pcg64& engine, size_t count, std::byte* out) const {
    if (out == nullptr) return engine.SkipHalves(count);
    auto* values = reinterpret_cast<float*>(out);
    FillFractions(engine, {values, count});
    for (size_t i = 0; i < count; ++i) values[i] = low + width * values[i];
  }
};

// Between numbers, a uniform is made in one step, and can seek.
template <typename Engine>
std::unique_ptr<Sequence> OpenPlainUniform(const Recipe& recipe, const Engine& engine) {
  using Word = typename Engine::Word;
  const auto [low, high] = std::get<Uniform>(recipe.tensor.distribution);
  if (recipe.tensor.dtype == DType::kFloat64) {
    return SequenceOf(engine, CallOf<Engine>(UniformSampler<double, Word>{low, high - low}));
  }
  if constexpr (kIsLegacy<Engine>) {
    return SequenceOf(engine, CallOf<Engine>(UniformSampler<float, Word>{low, high - low}));
  } else {
    return SequenceOf<Engine>(
        engine, FloatUniformCall{static_cast<float>(low), static_cast<float>(high - low)});
  }
}

// What all three streams make from fractions and words alike.
template <auto kEngineAt>
Table CommonRows() {
  using Rows = RowsOf<kEngineAt>;
  using Engine = typename Rows::Engine;
  constexpr int kWords = kWide<Engine>;
  const auto open_words = [](const Recipe& /*recipe*/, const Engine& engine) {
    return SequenceOf<Engine>(engine, SampleWords<Engine>);
  };
  return {
      WithQuickerRow(Rows::Tiled(Uniform{}, kReals, SampleUniforms<Engine>, kAtMost<8>, CheckWidth),
                     Rows::Opened(Uniform{}, kReals, OpenPlainUniform<Engine>, Exactly<kWords>)),
      Rows::Tiled(Bernoulli{}, {DType::kBool, kEveryIntegerDType, kReals}, SampleMask<Engine, true>,
                  kExactly<kWords>),
      Rows::Tiled(Dropout{}, {DType::kBool, kReals}, SampleMask<Engine, false>, kExactly<kWords>),
      Rows::Opened(RawBits{}, DTypeOf<typename Engine::Word>(), open_words, Exactly<1>),
  };
}

template <auto kEngineAt>
Table NumpyRows(BinomialForm binomial, BinomialForm multinomial) {
  using Rows = RowsOf<kEngineAt>;
  using Engine = typename Rows::Engine;
  constexpr bool kLegacy = kIsLegacy<Engine>;
  const auto if_legacy = [](RowCheck check) { return kLegacy ? std::move(check) : RowCheck(); };
  const auto poisson = [](Engine& engine, const Tile& tile) {
    tile.Sample<NumpyPoisson, double>(engine);
  };
  const auto geometric = [](Engine& engine, const Tile& tile) {
    tile.Sample<NumpyGeometric<Engine>, double>(engine);
  };
  const auto trials = [binomial](Engine& engine, const Tile& tile) {
    tile.Sample<NumpyBinomial, int64_t, double>(engine, binomial);
  };
  const auto open_multinomial = [multinomial](const Recipe& recipe, const Engine& engine) {
    return OpenMultinomial(recipe.tensor, engine, multinomial);
  };
  const Table own = {
      Rows::Tiled(RandInt{}, {DType::kBool, kEveryIntegerDType}, IntegerSampler(), kAtMost<4>),
      InEitherArithmetic(Rows::Tiled(Normal{}, kReals, SampleNormals<Engine>, kAtMost<4>)),
      InEitherArithmetic(Rows::Tiled(Exponential{}, kReals, SampleExponentials<Engine>,
                                     kLegacy ? kExactly<2> : kAtMost<4>)),
      Rows::Tiled(TruncatedNormal{}, kReals, SampleTruncatedNormals<Engine>, {CostOfTruncation},
                  CheckTruncation),
      Rows::Tiled(LogNormal{}, kReals, SampleLogNormals<Engine>, kAtMost<30>),
      Rows::Tiled(Cauchy{}, kReals, SampleCauchys<Engine>, kAtMost<30>),
      Rows::Tiled(Gumbel{}, kReals, SampleGumbels<Engine>, kAtMost<20>),
      Rows::Tiled(Laplace{}, kReals, SampleLaplaces<Engine>, kAtMost<20>),
      Rows::Tiled(Gamma{}, kReals, SampleGammas<Engine>, kAtMost<100>),
      Rows::Tiled(Beta{}, kReals, SampleBetas<Engine>, kAtMost<200>),
      Rows::Opened(Dirichlet{}, kReals, OpenDirichlet<Engine>, ByRows<200>,
                   if_legacy(CheckLegacyDirichlet)),
      Rows::Tiled(Poisson{}, DType::kInt64, poisson, kAtMost<100>),
      Rows::Tiled(Geometric{}, DType::kInt64, geometric, kAtMost<50>,
                  if_legacy(CheckLegacyGeometric)),
      Rows::Tiled(Binomial{}, DType::kInt64, trials, kAtMost<300>,
                  if_legacy(CheckLegacyTrials<Binomial>)),
      Rows::Opened(Multinomial{}, DType::kInt64, open_multinomial, ByRows<300>,
                   CheckMultinomial<Engine>),
      Rows::Opened(Categorical{}, kEveryIntegerDType, OpenCategorical<Engine>, CostOfCategorical,
                   CheckWeight),
      Rows::Opened(Permutation{}, kEveryIntegerDType, OpenShuffle<Engine>, CostOfShuffle,
                   CheckShuffle),
  };
  Table table = CommonRows<kEngineAt>();
  table.insert(table.end(), own.begin(), own.end());
  return table;
}

template <auto kEngineAt, auto kIsDense>
TableRow SampleRow(typename RowsOf<kEngineAt>::Opener open) {
  using Rules = SampleRules<kIsDense>;
  return RowsOf<kEngineAt>::Opened(Sample{}, kEveryIntegerDType, std::move(open), Rules::CostOf,
                                   Rules::Check);
}

}  // namespace

void WriteTruncatedNormals(std::span<const double> fractions, const Tile& tile) {
  const auto parameters = [&](size_t i) {
    return std::array{tile.real(0, i), tile.real(1, i), tile.real(2, i), tile.real(3, i)};
  };
  std::vector<TruncatedNormal> normals;
  TileOf<uint32_t> places{};  // in `normals`
  for (size_t i = 0, end = tile.has_operands() ? tile.size() : 1; i < end; ++i) {
    if (const auto own = parameters(i); i == 0 || own != parameters(i - 1)) {
      normals.push_back({own[0], own[1], own[2], own[3]});
    }
    places[i] = normals.size() - 1;
  }
  const auto samplers = native::SamplersOfEach<double>(normals, TraitsOf(tile.dtype()).format);
  OnBestTarget([&] {
    tile.Write([&](size_t i) {
      const native::TruncatedNormalSampler<double>& masses = samplers[places[i]].fine;
      const double u = fractions[i];
      const double centre = u * masses.inside + masses.centre_start;
      const double tail =
          centre < 0 ? u * masses.inside + masses.below : (1 - u) * masses.inside + masses.above;
      const double value = masses.mean + masses.std * NormalQuantile(centre, Max(tail, 0x1p-1022));
      return Clamp(value, masses.least, masses.greatest);
    });
  });
}

Table GeneratorTable(NumpyRelease release) {
  const auto form = release == NumpyRelease::k24 ? BinomialForm::kUpTo24 : BinomialForm::kFrom25;
  Table table = NumpyRows<GeneratorAt>(form, form);
  table.push_back(SampleRow<GeneratorAt, IsDenseForGenerator>(OpenGeneratorSample));
  return table;
}

Table RandomStateTable(NumpyRelease release) {
  const auto form = release == NumpyRelease::k24 ? BinomialForm::kUpTo24 : BinomialForm::kFirst;
  Table table = NumpyRows<TwisterAt>(BinomialForm::kFirst, form);
  table.push_back(SampleRow<TwisterAt, IsDenseForRandomState>(OpenShuffle<LegacyEngine>));
  return table;
}

Table PythonTable() {
  using Rows = RowsOf<TwisterAt>;
  Table table = CommonRows<TwisterAt>();
  table.insert(table.end(),
               {Rows::Tiled(RandInt{}, kEveryIntegerDType, SampleRandrange, kAtMost<20>),
                Rows::Tiled(Normal{}, kReals, SampleGauss, kAtMost<40>),
                Rows::Tiled(Exponential{}, kReals, SampleExpovariate, kExactly<2>),
                Rows::Opened(Permutation{}, kEveryIntegerDType,
                             OpenShuffle<LegacyEngine, PythonPlaces>, CostOfShuffle, CheckShuffle),
                SampleRow<TwisterAt, IsDenseForPython>(OpenPythonSample),
                Rows::Opened(Categorical{}, kEveryIntegerDType, OpenChoices, CostOfCategorical,
                             CheckChoices)});
  return table;
}

}  // namespace tensorand::frameworks
