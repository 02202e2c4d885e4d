// Working out a truncated normal's sampler takes a thousand times as long as using it, and
// parameters mostly repeat. So this kernel works one out once for each set of them.
#include "kernels/streams/native/truncated_kernel.h"

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/base/mutex.h"
#include "kernels/streams/native/element_attempts.h"
#include "kernels/streams/native/operand_kernel.h"

namespace tensorand::native {
namespace {

using Key = decltype(Arguments::bits);

struct HashOfKey {
  size_t operator()(const Key& key) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), sizeof key});
  }
};

// An element sampler whose one argument is a place in a list of methods.
template <typename M>
struct Listed {
  using Method = M;
  static constexpr size_t kArguments = 1;

  const M* methods;

  TENSORAND_INLINE const M& operator()(const Arguments& arguments) const {
    return methods[arguments.bits[0]];
  }
};

template <typename Real>
class TruncatedKernel final : public OperandKernel {
  using Method = TruncatedNormalMethod<Real>;

 public:
  using OperandKernel::OperandKernel;

  int64_t grain() const override { return int64_t{1} << 14; }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& context) override {
    std::vector<Method> methods;
    ElementTile listed;
    return ForEachTile(runs, {maps_, kMaxArguments}, context.stop, [&](const ElementTile& tile) {
      List(tile, methods, listed);
      const Listed<Method> sampler{methods.data()};
      Store(TileAttempts(sampler, bits_).Sample(listed), tile.count, type_, out);
      out += tile.count * type_.scalar_size;
    });
  }

 private:
  // Makes `listed` the same scalars as `tile`, with places in `methods` as their arguments.
  void List(const ElementTile& tile, std::vector<Method>& methods, ElementTile& listed) {
    listed.count = tile.count;
    listed.consecutive = tile.consecutive;
    methods.clear();
    Key previous{};
    for (size_t i = 0; i < tile.padded(); ++i) {
      Key key;
      for (size_t k = 0; k < key.size(); ++k) key[k] = tile.arguments[k][i];
      if (i == 0 || (i < tile.count && key != previous)) methods.push_back(MethodFor(key));
      previous = key;
      listed.positions[i] = tile.positions[i];
      listed.arguments[0][i] = methods.size() - 1;
    }
  }

  Method MethodFor(const Key& key) {
    {
      const MutexLock lock(mutex_);
      if (const auto found = known_.find(key); found != known_.end()) return found->second;
    }
    // A loop of one, for the sake of the CPU's fused multiply-add.
    std::optional<Method> made;
    VectorLoop(1, [&](size_t /*i*/) { made.emplace(Arguments{key}, type_); });
    const Method& method = made.value();  // NOLINT(bugprone-unchecked-optional-access)
    const MutexLock lock(mutex_);
    if (known_.size() < kMostTruncations) known_.try_emplace(key, method);
    return method;
  }

  Mutex mutex_;
  std::unordered_map<Key, Method, HashOfKey> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuTruncatedKernel(const Recipe& recipe) {
  if (recipe.tensor.dtype == DType::kFloat64) {
    return std::make_unique<TruncatedKernel<double>>(recipe);
  }
  return std::make_unique<TruncatedKernel<float>>(recipe);
}

}  // namespace tensorand::native
