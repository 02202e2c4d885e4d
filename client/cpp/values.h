// What the SDK returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/dtype.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::v1 {
class Recipe;
class State;
}  // namespace tensorand::v1

namespace tensorand::client {

// A value that the SDK carries without judging it, so that it also carries those of a newer
// server. Immutable, and cheap to copy.
template <typename Message>
class Saved {
 public:
  explicit Saved(Message message);

  // The form in which the CLI and the Python SDK save it, too.
  static absl::StatusOr<Saved> FromJson(std::string_view text);
  std::string ToJson() const;

  std::string_view stream() const;
  uint64_t seed() const;
  uint64_t offset() const;
  const Message& message() const { return *message_; }

  bool operator==(const Saved& other) const;

 private:
  std::shared_ptr<const Message> message_;
};

// A place in a stream of random bits.
using State = Saved<v1::State>;
// Determines one tensor for ever.
using Recipe = Saved<v1::Recipe>;

// The recipe of a draw that was reserved and then failed. Expand it, and nothing is lost.
std::optional<Recipe> RecipeOf(const absl::Status& failure);
// The id of a failed call that may have reached a server.
// Sending it again with this id is safe.
std::optional<std::string> RequestIdOf(const absl::Status& failure);

// Describes what was selected.
struct TensorInfo {
  std::optional<Recipe> recipe;  // absent where nothing has been drawn
  Shape shape;
  Shape origin;  // of a box or a shard, in the whole tensor
  DType dtype = DType::kFloat32;
  Layout layout = Layout::kRowMajor;
  int64_t size_bytes = 0;
  std::string device;           // that ran the kernel
  std::string fallback_reason;  // why that is not the device asked for
};

// A tensor in host memory, aligned for vector loads. Copies share the memory.
class Tensor {
 public:
  Tensor(TensorInfo info, std::shared_ptr<std::byte> data)
      : info_(std::move(info)), data_(std::move(data)) {}

  const TensorInfo& info() const { return info_; }
  const Shape& shape() const { return info_.shape; }
  std::span<std::byte> bytes() const {
    return {data_.get(), static_cast<size_t>(info_.size_bytes)};
  }

  // The elements in memory order. Refused unless T is the dtype's type, such as float or BFloat16.
  template <typename T>
  absl::StatusOr<std::span<T>> View() const {
    if (const absl::Status same = CheckDType(DTypeOf<T>()); !same.ok()) return same;
    return std::span(reinterpret_cast<T*>(data_.get()), bytes().size() / sizeof(T));
  }

 private:
  absl::Status CheckDType(DType viewed) const;

  TensorInfo info_;
  std::shared_ptr<std::byte> data_;
};

// Takes a tensor of any size. An error from either function ends the call.
struct Sink {
  // Called once, first.
  std::function<absl::Status(const TensorInfo&)> begin;
  // Gets every byte once, in order, after its checksum has passed. A piece may end inside an
  // element.
  std::function<absl::Status(std::span<const std::byte>)> write;
};

// The positions from `start` up to an offset.
struct Block {
  State start;
  uint64_t end_offset;
};

struct RegisteredState {
  std::string device;
  int64_t index;
  bool current;
  State state;
};

struct NamespaceInfo {
  std::string name;
  absl::Time expire_time = absl::InfiniteFuture();
};

struct DeviceInfo {
  std::string name;
  std::string backend;
  std::string description;
  int64_t memory_bytes = 0;  // 0 if it has no memory of its own
  std::string geometry;      // of an NVIDIA GPU, as in "132x2048"
};

struct KernelInfo {
  std::string stream;
  std::string distribution;
  DType dtype = DType::kFloat32;
  std::string backend;
};

struct Explanation {
  KernelInfo kernel;
  std::string generator;  // empty for a draw with its own seed
  TensorInfo info;
  std::vector<std::string> reasons;
};

}  // namespace tensorand::client
