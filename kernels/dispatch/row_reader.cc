#include "kernels/dispatch/row_reader.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"

namespace tensorand {
namespace {

// Making a shorter row a few times costs less than avoiding it.
constexpr int64_t kLeastLongRow = int64_t{1} << 14;

FillJob PartOf(FillJob job, int64_t first, int64_t count) {
  job.first = first;
  job.count = count;
  return job;
}

}  // namespace

std::optional<RowReader> RowReader::For(const TensorSpec& tensor, const Region& region) {
  const auto* categorical = std::get_if<Categorical>(&tensor.distribution);
  if (RowFormOf(tensor.distribution) == RowForm::kNone || region.size() == 0 ||
      (categorical != nullptr && categorical->replace)) {
    return std::nullopt;
  }
  return RowReader(tensor, region);
}

RowReader::RowReader(const TensorSpec& tensor, const Region& region)
    : shape_(tensor.shape),
      scattered_(!region.ascending() && std::cmp_equal(region.runs(), region.size()) &&
                 (region.listed_bytes() > 0 ? RowLength(tensor) : LastSize(shape_)) >
                     kLeastLongRow),
      line_(std::min(LastSize(region.shape()), LastSize(shape_))),
      longest_launch_(
          kLongestRow / RowLength(tensor) *
          std::min(LastSize(shape_), region.size() / static_cast<int64_t>(region.runs()))) {}

absl::Status RowReader::Read(Device& device, const FillJob& job, std::byte* out,
                             const StopToken& stop) {
  if (scattered_) return ReadScattered(device, job, out, stop);
  return line_ > kLeastLongRow ? ReadInOrder(device, job, out, stop) : Make(device, job, out, stop);
}

// Whole lines go straight to `out`. One that the job has only a part of is kept for the next job.
absl::Status RowReader::ReadInOrder(Device& device, const FillJob& job, std::byte* out,
                                    const StopToken& stop) {
  const int64_t end = job.first + job.count;
  const int64_t end_of_lines = end == job.region.size() ? end : end - end % line_;
  for (int64_t next = job.first; next < end;) {
    std::byte* target = out + (next - job.first) * job.element_size;
    const int64_t within = next % line_;
    if (within == 0 && next < end_of_lines) {
      TENSORAND_RETURN_IF_ERROR(Make(device, PartOf(job, next, end_of_lines - next), target, stop));
      next = end_of_lines;
      continue;
    }
    const int64_t length = std::min(line_, job.region.size() - (next - within));
    TENSORAND_RETURN_IF_ERROR(Keep(device, PartOf(job, next - within, length), stop));
    const int64_t taken = std::min(length - within, end - next);
    std::memcpy(target, &kept_[within * job.element_size], taken * job.element_size);
    next += taken;
  }
  return absl::OkStatus();
}

// Goes through the elements in the tensor's order, and so through each row once.
absl::Status RowReader::ReadScattered(Device& device, const FillJob& job, std::byte* out,
                                      const StopToken& stop) {
  std::vector<std::pair<int64_t, int64_t>> places;  // in the tensor, and in the job
  places.reserve(job.count);
  Pacer pacer(stop);
  TENSORAND_RETURN_IF_ERROR(job.region.ForEachRuns(
      job.first, job.count, [&](const Runs& runs, int64_t /*before*/) -> absl::Status {
        for (uint64_t run = 0; run < runs.count; ++run) {
          TENSORAND_RETURN_IF_ERROR(pacer.Step());
          places.emplace_back(runs.Start(run), places.size());
        }
        return absl::OkStatus();
      }));
  TENSORAND_RETURN_IF_ERROR(PacedSort(std::span(places), stop));

  TENSORAND_ASSIGN_OR_RETURN(const Region all, Region::Resolve(shape_, All{}));
  const int64_t width = LastSize(shape_);
  const int64_t size = job.element_size;
  for (const auto& [position, place] : places) {
    const int64_t within = position % width;
    TENSORAND_RETURN_IF_ERROR(pacer.Step());
    TENSORAND_RETURN_IF_ERROR(
        Keep(device, {job.kernel, all, job.diagonal, size, position - within, width}, stop));
    std::memcpy(out + place * size, &kept_[within * size], size);
  }
  return absl::OkStatus();
}

absl::Status RowReader::Make(Device& device, const FillJob& job, std::byte* out,
                             const StopToken& stop) const {
  if (device.memory() == nullptr) return device.FillHost(job, out, stop);
  for (int64_t done = 0; done < job.count; done += longest_launch_) {
    const FillJob part = PartOf(job, job.first + done, std::min(longest_launch_, job.count - done));
    TENSORAND_RETURN_IF_ERROR(device.FillHost(part, out + done * job.element_size, stop));
  }
  return absl::OkStatus();
}

absl::Status RowReader::Keep(Device& device, const FillJob& job, const StopToken& stop) {
  if (kept_from_ == job.first) return absl::OkStatus();
  kept_from_ = -1;
  kept_.resize(job.count * job.element_size);
  TENSORAND_RETURN_IF_ERROR(stop.Check());
  TENSORAND_RETURN_IF_ERROR(scattered_ ? device.FillHost(job, kept_.data(), stop)
                                       : Make(device, job, kept_.data(), stop));
  kept_from_ = job.first;
  return absl::OkStatus();
}

}  // namespace tensorand
