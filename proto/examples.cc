#include "proto/examples.h"

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/device_name.h"
#include "kernels/selection/layout.h"
#include "proto/translate.h"

namespace tensorand {
namespace {

constexpr int kMostExamples = 64;

absl::Status Check(const v1::Example& example) {
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("example", example));
  if (!v1::DType_IsValid(example.dtype())) return UnknownValue("dtype", example.dtype());
  TENSORAND_RETURN_IF_ERROR(FromProto(example.layout()).status());
  TENSORAND_RETURN_IF_ERROR(CheckAllKnown("selection", example.selection()));
  return DeviceName::Parse(example.device()).status();
}

// A priority of 0 has no say.
int DevicePriority(const v1::Example& example) {
  if (example.device().empty()) return 0;
  const std::string kind = DeviceName::Parse(example.device())->kind;
  if (kind == kCpuKind) return 1;
  return kind == kGpuKind ? 2 : 3;
}

int DTypePriority(const v1::Example& example) {
  if (example.dtype() == v1::DTYPE_UNSPECIFIED) return 0;
  if (example.dtype() == v1::DTYPE_COMPLEX128) return 3;
  return example.dtype() == v1::DTYPE_COMPLEX64 ? 2 : 1;
}

// Paddle's order: NHWC, NCHW, NDHWC, then any other strides.
int LayoutPriority(const v1::Example& example) {
  constexpr int kVolumeRank = 5;
  if (example.layout() == v1::LAYOUT_UNSPECIFIED) return 0;
  if (example.layout() == v1::LAYOUT_CHANNELS_LAST) {
    return example.shape_size() == kVolumeRank ? 3 : 1;
  }
  return example.layout() == v1::LAYOUT_ROW_MAJOR ? 2 : 4;
}

int KindPriority(const v1::Example& example) {
  if (example.selection().part_case() == v1::Selection::PART_NOT_SET) return 0;
  return example.selection().has_shard() ? 2 : 1;
}

// The last example of the highest priority.
std::optional<int> Winner(const Examples& like,
                          absl::FunctionRef<int(const v1::Example&)> priority) {
  std::optional<int> winner;
  for (int i = 0, best = 1; i < like.size(); ++i) {
    if (const int its = priority(like[i]); its >= best) {
      best = its;
      winner = i;
    }
  }
  return winner;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ApplyExamples(const Examples& like, v1::TensorSpec& tensor,
                                                       v1::Source& source, v1::Delivery& delivery) {
  if (like.size() > kMostExamples) {
    return InvalidField("like", like.size(), " examples are above the limit of ", kMostExamples);
  }
  for (int i = 0; i < like.size(); ++i) {
    if (const absl::Status checked = Check(like[i]); !checked.ok()) {
      return Prefixed(absl::StrCat("like[", i, "]."), checked);
    }
  }
  std::vector<std::string> reasons;
  const auto explain = [&](std::string_view choice, int example, std::string_view why) {
    reasons.push_back(absl::StrCat(choice, " comes from example ", example, ": ", why));
  };
  if (const auto i = Winner(like, DevicePriority); i && source.device().empty()) {
    source.set_device(DeviceName::Parse(like[*i].device())->ToString());
    explain(source.device(), *i, "a plug-in beats a GPU, which beats the CPU");
  }
  if (const auto i = Winner(like, DTypePriority); i && tensor.dtype() == v1::DTYPE_UNSPECIFIED) {
    const bool widens = like[*i].dtype() == v1::DTYPE_COMPLEX64 &&
                        std::ranges::count(like, v1::DTYPE_FLOAT64, &v1::Example::dtype) > 0;
    tensor.set_dtype(widens ? v1::DTYPE_COMPLEX128 : like[*i].dtype());
    explain(Name(static_cast<DType>(tensor.dtype())), *i,
            widens ? "complex64 is promoted by float64" : "the last wins, unless one is complex");
  }
  if (const auto i = Winner(like, LayoutPriority);
      i && delivery.layout() == v1::LAYOUT_UNSPECIFIED) {
    delivery.set_layout(like[*i].layout());
    explain(Name(static_cast<Layout>(delivery.layout())), *i, "it ranks highest in Paddle's order");
  }
  const std::optional<int> kind = Winner(like, KindPriority);
  if (kind && delivery.selection().part_case() == v1::Selection::PART_NOT_SET) {
    *delivery.mutable_selection() = like[*kind].selection();
    explain("the selection", *kind, "a shard wins, or else the last that is not dense");
  }
  if (!like.empty() && tensor.shape().empty()) {
    const int i = kind.value_or(like.size() - 1);
    *tensor.mutable_shape() = like[i].shape();
    explain("the shape", i, kind ? "its kind wins" : "it is the last");
  }
  return reasons;
}

}  // namespace tensorand
