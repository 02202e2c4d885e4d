#include "kernels/streams/native/element_kernel.h"

#include "kernels/streams/native/choose_sampler.h"
#include "kernels/streams/native/element_attempts.h"
#include "kernels/streams/native/truncated_kernel.h"

namespace tensorand::native {
namespace {

template <typename S>
class ElementKernel final : public Kernel {
 public:
  ElementKernel(const S& sampler, const Recipe& recipe)
      : sampler_(sampler),
        bits_(BitsOf(recipe)),
        type_(recipe.tensor.dtype),
        operands_(recipe.tensor.operands),
        maps_(ArgumentMaps::Of(recipe.tensor).value()) {}

  int64_t grain() const override { return int64_t{1} << 14; }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    const auto parts = static_cast<uint64_t>(type_.parts);
    TileAttempts<S> attempts(sampler_, bits_);
    const TileSource source{maps_, S::kArguments, parts};
    return ForEachTile(runs.InScalars(parts), source, context.stop, [&](const ElementTile& tile) {
      Store(attempts.Sample(tile), tile.count, type_, out);
      out += tile.count * type_.scalar_size;
    });
  }

 private:
  S sampler_;
  DrawBits bits_;
  OutputType type_;
  std::vector<Operand> operands_;  // own what maps_ points to
  ArgumentMaps maps_;
};

template <typename S>
std::unique_ptr<Kernel> KernelFor(const S& sampler, const Recipe& recipe) {
  return std::make_unique<ElementKernel<S>>(sampler, recipe);
}

template <typename Real, size_t kCount>
std::unique_ptr<Kernel> KernelFor(const Varying<TruncatedNormalMethod<Real>, kCount>& /*sampler*/,
                                  const Recipe& recipe) {
  return MakeCpuTruncatedKernel(recipe);
}

}  // namespace

std::unique_ptr<Kernel> MakeCpuElementKernel(const Recipe& recipe) {
  return MakeSamplerKernel(
      recipe, [&]<ElementSampler S>(const S& sampler) { return KernelFor(sampler, recipe); });
}

}  // namespace tensorand::native
