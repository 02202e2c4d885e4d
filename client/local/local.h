// What a server does, done in the client's own process with the same kernels. Both SDKs build on
// this. All of it is thread-safe. Requests must have had their examples applied.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "kernels/generator/generator.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::local {

// The caller's memory.
struct Buffer {
  std::span<std::byte> bytes;
  std::string_view device;      // that it belongs to: the CPU if empty, or a GPU
  void* cuda_stream = nullptr;  // on which a GPU's work is ordered; it is not waited for
};

// Checks a tensor and a delivery as far as no state is needed, and describes the result. If the
// tensor has no dtype, that is the native stream's default; DTypeOn gives another's.
// `pinned` gets the tensor with only the digests of its operands, which is enough to reserve it.
absl::StatusOr<v1::TensorInfo> Measure(const v1::TensorSpec& tensor, const v1::Delivery& delivery,
                                       v1::TensorSpec* pinned = nullptr,
                                       const StopToken& stop = {});

absl::StatusOr<v1::DType> DTypeOn(std::string_view stream, const v1::TensorSpec& tensor);

// The tensor with only those values of its operands that the selection needs.
absl::StatusOr<v1::TensorSpec> CutOperands(const v1::TensorSpec& tensor,
                                           const v1::Selection& selection,
                                           const StopToken& stop = {});

// Refuses, before anything is reserved, a buffer or a device that Expand would refuse.
absl::Status CheckBuffer(const v1::TensorInfo& measured, const v1::Delivery& delivery,
                         const Buffer& out);

// For a draw from a state, whose position a CUDA graph would keep for every replay.
absl::Status CheckNotCapturing(const Buffer& out);

// Refuses what would be refused of the same draw from any seed of `stream`, once it was reserved.
absl::Status Rehearse(const v1::DrawRequest& draw, std::string_view stream);

absl::StatusOr<v1::State> Seeded(const v1::OwnSeed& seed);
absl::StatusOr<v1::State> Fork(const v1::State& parent, std::string_view label);

absl::StatusOr<Generator> GeneratorAt(const v1::State& state);
v1::State StateOf(const Generator& generator);

// The recipe of a draw that has its own seed.
absl::StatusOr<v1::Recipe> Plan(const v1::TensorSpec& tensor, const v1::Source& source,
                                const StopToken& stop = {});

// A request's parts, as Generator::Begin takes them. `out` has no memory yet.
struct Draw {
  TensorSpec tensor;
  PlanOptions options;
  Selection selection;
  Destination out;
};
absl::StatusOr<Draw> Read(const v1::DrawRequest& request);

// These move `from` past the draw, unless it is refused. The request's own seed is not read.
absl::StatusOr<BegunDraw> Begin(Generator& from, const v1::DrawRequest& request, const Buffer& out,
                                const StopToken& stop = {});
absl::StatusOr<v1::Recipe> Reserve(Generator& from, const v1::TensorSpec& tensor,
                                   const v1::Source& source, const StopToken& stop = {});

// Runs on the delivery's device, or else on the buffer's. The buffer must be exactly as large as
// the selected bytes.
absl::StatusOr<BegunDraw> Begin(const v1::ExpandRequest& request, const Buffer& out,
                                const StopToken& stop = {});

v1::TensorInfo InfoOf(const BegunDraw& draw);
absl::StatusOr<v1::TensorInfo> Run(BegunDraw& draw, const StopToken& stop = {});

// Begins and runs.
absl::StatusOr<v1::TensorInfo> Expand(const v1::ExpandRequest& request, const Buffer& out,
                                      const StopToken& stop = {});

// The same for reading piece by piece, on the delivery's device or else on `usual`.
absl::StatusOr<Expansion> Prepare(const v1::ExpandRequest& request, std::string_view usual,
                                  v1::TensorInfo& info, const StopToken& stop = {});

absl::StatusOr<v1::State> DecodeFrameworkState(const v1::FrameworkState& state);
absl::StatusOr<v1::FrameworkState> EncodeFrameworkState(const v1::State& state);

}  // namespace tensorand::local
