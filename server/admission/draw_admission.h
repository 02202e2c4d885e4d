#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/base/errors.h"
#include "kernels/dispatch/expansion.h"
#include "proto/examples.h"
#include "proto/requests.h"
#include "proto/translate.h"
#include "server/admission/budget.h"
#include "server/admission/draw_resources.h"
#include "server/admission/taking_turns.h"
#include "server/generators/caller.h"
#include "tensorand/v1/service.pb.h"

namespace tensorand::server {

// The expansions of one call. Whatever could refuse them is checked, and whatever they need is
// taken, by Add, TakeResources and Admit, in that order and before any state changes.
class DrawAdmission {
 public:
  enum class Reply : uint8_t { kTensor, kBatch, kStream, kNone };

  // `largest_reply` is what the client takes in one message. The data is limited to kLargestReply.
  DrawAdmission(DrawResources& resources, const Caller& caller, Reply reply,
                int64_t largest_reply = kLargestReply)
      : resources_(resources), caller_(caller), reply_(reply), largest_reply_(largest_reply) {}

  // `usual` is the device to run on unless the delivery names one.
  absl::Status Add(const TensorSpec& tensor, const v1::Delivery& delivery, const DeviceName& usual,
                   int64_t start_byte = 0);
  // Reads a DrawRequest or an item of a batch, and adds it.
  template <typename Item>
  absl::StatusOr<ReservationRequest> AddDraw(const Item& item) {
    TENSORAND_RETURN_IF_ERROR(CheckAllKnown("request", item));
    if (item.like().empty()) return AddDraw(item.tensor(), item.source(), item.delivery());
    Item filled = item;
    TENSORAND_RETURN_IF_ERROR(ApplyExamples(filled).status());
    return AddDraw(filled.tensor(), filled.source(), filled.delivery());
  }
  absl::Status TakeResources();
  // Counts a part's bytes, and refuses too many. Only its stream can tell a draw's default dtype,
  // so Admit has the last word.
  absl::Status Weigh(size_t position, DType dtype);
  // Fits AdmitDraw.
  absl::Status Admit(size_t position, const Recipe& recipe);

  // The device that the first part asks for, and the size of all parts.
  Device& device() const { return parts_.front().target.device; }
  int64_t data_bytes() const { return data_bytes_; }

  // One of these three, once for each position. Fill leaves its info in `out` even if it fails.
  absl::StatusOr<Expansion> Begin(size_t position, const Recipe& recipe, v1::TensorInfo& info);
  absl::Status Fill(size_t position, const Recipe& recipe, v1::Tensor& out);
  absl::Status Stream(const Recipe& recipe, SendChunk send);

  // After Admit: whether expanding is known to be long. If not, it may still turn out so.
  bool is_heavy() const;

 private:
  struct Part {
    Region region;
    Target target;
    int64_t start_byte;
    int64_t bytes = 0;  // from start_byte on
    int64_t place = 0;  // in the reply's memory
  };

  // Stays until gRPC has sent the last of it.
  struct Memory {
    Budget::Charge charge;
    HostBuffer bytes;
  };

  absl::StatusOr<ReservationRequest> AddDraw(const v1::TensorSpec& tensor, const v1::Source& source,
                                             const v1::Delivery& delivery);

  absl::Status TakeMemory();

  bool in_one_message() const { return reply_ == Reply::kTensor || reply_ == Reply::kBatch; }

  DrawResources& resources_;
  const Caller& caller_;
  StopToken stop_ = TakingTurns(caller_);  // for the checks, and then anew for expanding
  Reply reply_;
  int64_t largest_reply_;
  std::vector<Part> parts_;
  int64_t data_bytes_ = 0;
  int64_t padded_bytes_ = 0;
  std::shared_ptr<Memory> memory_;
  Budget::Charge stream_charge_;
  Budget::Charge parts_charge_;

  // Over the draws admitted so far.
  int64_t reply_bytes_ = 0;
  absl::uint128 words_ = 0;
  int64_t engine_bytes_ = 0;
  uint64_t scratch_bytes_ = 0;
  Budget::Charge scratch_charge_;
};

}  // namespace tensorand::server
