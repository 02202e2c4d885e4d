#include "kernels/streams/numpy/standard.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/backends/cpu/vector_loop.h"
#include "kernels/streams/engines/sequence.h"

namespace tensorand::frameworks {
namespace {

template <typename Engine>
void FillDoubles(Engine& engine, std::span<double> out) {
  constexpr size_t kWords = sizeof(double) / sizeof(typename Engine::Word);
  alignas(64) std::array<typename Engine::Word, kWords * 2 * kTile> words;
  engine.Fill(words.data(), kWords * out.size());
  VectorLoop(out.size(),
             [&words, out = out.data()](size_t i) { out[i] = Fraction(&words[kWords * i]); });
}

void TakeLogarithms(std::span<double> values, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::kHardware) return glibc::Logs(values);
  VectorLoop(values.size(), [x = values.data()](size_t i) { x[i] = Log(x[i]); });
}

}  // namespace

void FillFractions(Pcg64& engine, std::span<double> out) { FillDoubles(engine, out); }
void FillFractions(LegacyEngine& engine, std::span<double> out) { FillDoubles(engine, out); }

void FillFractions(Pcg64& engine, std::span<float> out) {
  alignas(64) std::array<uint32_t, kLongestTile> words;
  engine.FillHalves(words.data(), out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    out[i] = static_cast<float>(static_cast<int32_t>(words[i] >> 8)) * 0x1p-24F;
  }
}

// Marsaglia's polar method, which makes two at a time.
template <>
double NextNormal(LegacyEngine& engine) {
  if (engine.spare_normal) return *std::exchange(engine.spare_normal, std::nullopt);
  while (true) {
    const double x = 2 * NextFraction(engine) - 1;
    const double y = 2 * NextFraction(engine) - 1;
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double scale = Sqrt(-2 * glibc::Log(square) / square);
    engine.spare_normal = scale * x;
    return scale * y;
  }
}

// It draws no more words than it needs if none is rejected.
void FillNormals(LegacyEngine& engine, std::span<double> out, Arithmetic arithmetic) {
  if (!out.empty() && engine.spare_normal) {
    out.front() = *std::exchange(engine.spare_normal, std::nullopt);
    out = out.subspan(1);
  }
  const size_t pairs = (out.size() + 1) / 2;
  alignas(64) std::array<double, 2 * kTile> fractions;
  alignas(64) std::array<double, 2 * kTile> points;
  alignas(64) std::array<double, kTile> squares;
  for (size_t kept = 0; kept < pairs;) {
    const size_t tried = pairs - kept;
    FillDoubles(engine, {fractions.data(), 2 * tried});
    for (size_t i = 0; i < tried; ++i) {
      const double x = points[2 * kept + 1] = 2 * fractions[2 * i] - 1;
      const double y = points[2 * kept] = 2 * fractions[2 * i + 1] - 1;
      const double square = squares[kept] = x * x + y * y;
      kept += static_cast<size_t>(square < 1) & static_cast<size_t>(square > 0);
    }
  }
  const std::span logs(fractions.data(), pairs);
  std::copy_n(squares.begin(), pairs, logs.begin());
  TakeLogarithms(logs, arithmetic);
  VectorLoop(pairs, [&points, &squares, logs](size_t i) {
    const double scale = Sqrt(-2 * logs[i] / squares[i]);
    points[2 * i] *= scale;
    points[2 * i + 1] *= scale;
  });
  std::copy_n(points.begin(), out.size(), out.begin());
  if (out.size() % 2 == 1) engine.spare_normal = points[out.size()];
}

void FillExponentials(LegacyEngine& engine, std::span<double> out, Arithmetic arithmetic) {
  FillDoubles(engine, out);
  for (double& value : out) value = 1 - value;
  TakeLogarithms(out, arithmetic);
  for (double& value : out) value = 0 - value;
}

}  // namespace tensorand::frameworks
