#include "kernels/streams/native/weights.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "kernels/tensor/operand_sums.h"

namespace tensorand::native {

std::vector<double> PreparedWeights(const TensorSpec& tensor) {
  const std::span<const uint64_t> given = tensor.operands.front().values->numbers;
  const auto length = static_cast<size_t>(RowLength(tensor));
  std::vector<double> weights(given.size());
  for (size_t first = 0; first < given.size(); first += length) {
    const auto greatest =
        std::bit_cast<double>(tensorand::ExtremesOf(given.subspan(first, length), false).second);
    const std::span row(&weights[first], length);
    for (size_t i = 0; i < length; ++i) {
      const auto weight = std::bit_cast<double>(given[first + i]);
      // A weight that is not zero stays so, since it may have to be taken.
      row[i] = std::max(weight / greatest, weight > 0 ? 0x1p-1000 : 0);
    }
    if (std::get<Categorical>(tensor.distribution).replace) {
      std::partial_sum(row.begin(), row.end(), row.begin());
    }
  }
  return weights;
}

}  // namespace tensorand::native
