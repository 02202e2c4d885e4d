// Uses all of the C++ wrapper.
#include <cstdio>

#include "tensorand_core.hpp"

namespace tr = tensorand::core;

#define HOLDS(...) \
  if (!(__VA_ARGS__)) return std::fputs("fails: " #__VA_ARGS__ "\n", stderr), 1

template <typename Exception, typename Body>
bool Throws(const Body& body, const std::string& start) {
  try {
    body();
  } catch (const Exception& error) {
    return std::string(error.what()).rfind(start, 0) == 0;
  }
  return false;
}

extern "C" int Run() {
  tr::Generator card(42, "torch-cuda:a100");
  for (int draw = 0; draw < 2; ++draw) {
    const std::vector<float> noise = card.Draw<float>({"normal", {4}});
    std::printf("%.4f %.4f %.4f %.4f\n", noise[0], noise[1], noise[2], noise[3]);
  }
  const tr::Spec large("uniform", {1000, 1000});
  tr::Generator saved = tr::Generator::FromJson(card.ToJson());
  tr::Generator imported = tr::Generator::FromFramework("torch-cuda:a100", card.ToFramework());
  const tr::Recipe recipe = card.Reserve(large);
  const std::vector<float> whole = recipe.Expand<float>();
  HOLDS(saved.Draw<float>(large) == whole && imported.Draw<float>(large) == whole);
  HOLDS(card.Fork("a").ToJson() == saved.Fork("a").ToJson());

  const std::vector<float> one = {whole[2003]};
  HOLDS(recipe.Expand<float>(tr::Selection::Box({2, 3}, {3, 4})) == one);
  HOLDS(recipe.Expand<float>(tr::Selection::Coo({{2}, {3}})) == one);
  HOLDS(recipe.Expand<float>(tr::Selection::Rows({2}))[3] == one[0]);
  HOLDS(recipe.Expand<float>(tr::Selection::Shard({500}, {0}, 1))[3] == one[0]);
  tr::Sizes offsets(1001, 1);
  offsets[0] = offsets[1] = offsets[2] = 0;
  HOLDS(recipe.Expand<float>(tr::Selection::Csr(offsets, {3})) == one);

  const std::vector<double> rates = {1, 50};
  tr::Generator native(1);
  const tr::Recipe counts = native.Reserve(tr::Spec("poisson", {9, 2}).Set("rate", rates, {2}));
  tr::Recipe loaded = tr::Recipe::FromJson(counts.ToJson());
  loaded.Set("rate", rates);
  HOLDS(loaded.Expand<int64_t>() == counts.Expand<int64_t>());
  HOLDS(native.Draw<uint8_t>(
            tr::Spec("randint", {2}).Set("low", 7).Set("high", 8U).SetDType("uint8")) ==
        std::vector<uint8_t>{7, 7});
  HOLDS(
      native.Draw<float>(
          tr::Spec("normal", {3}).Set("std", 0.0).SetDiagonal(1, 0, 5).SetArithmetic("portable")) ==
      std::vector<float>{5, 0, 0});

  tr::Generator numpy = tr::Generator::FromSeedWords({7, 3, 1}, "numpy");
  HOLDS(Throws<std::invalid_argument>([&] { numpy.Draw<float>(large); },
                                      "dtype: the tensor is float64"));
  HOLDS(
      Throws<tr::Error>([&] { numpy.Reserve(tr::Spec("uniform", {}).SetOpSeed(1)); }, "op_seed: "));
  // The library throws and catches one of its own here.
  const int64_t index = 0;
  tensorand_selection* huge = nullptr;
  HOLDS(tensorand_selection_box(&index, &index, size_t{1} << 58, &huge) ==
        TENSORAND_RESOURCE_EXHAUSTED);
  return 0;
}
