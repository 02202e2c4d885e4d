#include "kernels/backends/cpu/cpu_device.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "hwy/targets.h"
#include "kernels/backends/cpu/transposed_fill.h"
#include "kernels/base/errors.h"
#include "kernels/base/pacer.h"

namespace tensorand {
namespace {

DeviceInfo Describe(const ThreadPool& pool) {
  const int64_t target = hwy::SupportedAndGeneratedTargets().front();
  return {.backend = std::string(kCpuBackend),
          .description = absl::StrCat(pool.parallelism(), " threads, ", hwy::TargetName(target))};
}

// A kernel whose time goes by the bytes that it writes need not heed `stop`: a piece has few enough
// of those, and this gives it few enough runs at once.
absl::Status FillPiece(const FillJob& job, int64_t skipped, int64_t count, std::byte* out,
                       const StopToken& stop) {
  const bool needs_all = job.kernel.grain() == Kernel::kSequential || job.kernel.starts_slowly();
  const uint64_t most_runs = needs_all ? UINT64_MAX : Pacer::kUsualSteps;
  Pacer pacer(stop, kFillsBetweenChecks);
  const auto fill = [&](const Runs& runs, std::byte* target) -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(job.kernel.Fill(runs, target, {stop}));
    if (job.diagonal) job.diagonal->WriteAll(runs, target);
    return pacer.Step(runs.count < most_runs ? 1 : kFillsBetweenChecks);
  };
  return job.region.ForEachRuns(
      job.first + skipped, count, [&](const Runs& runs, int64_t before) -> absl::Status {
        std::byte* target = out + (skipped + before) * job.element_size;
        if (runs.count <= most_runs) return fill(runs, target);
        for (uint64_t done = 0; done < runs.count; done += most_runs) {
          Runs some = runs;
          some.count = std::min(most_runs, runs.count - done);
          some.first += done;
          if (some.listed != nullptr) some.listed += done;
          TENSORAND_RETURN_IF_ERROR(fill(some, target + done * runs.length * job.element_size));
        }
        return absl::OkStatus();
      });
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(ThreadPool& pool) : Device(Describe(pool)), pool_(pool) {}

  absl::Status FillHost(const FillJob& job, std::byte* out, const StopToken& stop) override {
    if (job.kernel.grain() == Kernel::kSequential) return FillPiece(job, 0, job.count, out, stop);
    const std::optional<TransposedFill> middle = TransposedFill::For(job);
    if (!middle) return FillInOrder(job, 0, job.count, out, stop);
    const int64_t end = middle->skipped() + middle->count();
    TENSORAND_RETURN_IF_ERROR(FillInOrder(job, 0, middle->skipped(), out, stop));
    TENSORAND_RETURN_IF_ERROR(FillInOrder(job, end, job.count - end, out, stop));
    return ForEachPiece(middle->pieces(), stop,
                        [&](int64_t i) { return middle->FillPiece(i, out, stop); });
  }

  absl::Status FillResident(const FillJob& job, std::byte* out,
                            const FillContext& context) override {
    return FillHost(job, out, context.stop);
  }

  absl::StatusOr<HostBuffer> AllocateHost(size_t bytes) override {
    // Huge pages spare a large buffer most of its page faults and address translations.
    constexpr size_t kCacheLine = 64;
    constexpr size_t kHugePage = size_t{2} << 20;
    void* memory = nullptr;
    if (posix_memalign(&memory, bytes < kHugePage ? kCacheLine : kHugePage, bytes) != 0) {
      return absl::ResourceExhaustedError(absl::StrCat("cannot allocate ", bytes, " bytes"));
    }
    if (bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
    return HostBuffer(static_cast<std::byte*>(memory), [](std::byte* data) { std::free(data); });
  }

 private:
  absl::Status FillInOrder(const FillJob& job, int64_t skipped, int64_t count, std::byte* out,
                           const StopToken& stop) {
    const int64_t grain = job.kernel.grain();
    if (count <= grain) return FillPiece(job, skipped, count, out, stop);
    // Long pieces keep the hardware's prefetcher fed; several for each thread even out the load.
    constexpr int64_t kPiecesPerThread = 4;
    const int64_t longest = (int64_t{4} << 20) / job.element_size;
    const int64_t share = count / (kPiecesPerThread * pool_.parallelism());
    const int64_t grains =
        job.kernel.starts_slowly()
            ? std::min(count / pool_.parallelism() + grain - 1, 64 * longest) / grain
            : std::min(share, longest) / grain;
    const int64_t piece = grain * std::max<int64_t>(1, grains);
    return ForEachPiece((count + piece - 1) / piece, stop, [&](int64_t i) {
      return FillPiece(job, skipped + i * piece, std::min(piece, count - i * piece), out, stop);
    });
  }

  absl::Status ForEachPiece(int64_t pieces, const StopToken& stop,
                            absl::FunctionRef<absl::Status(int64_t)> fill) {
    std::atomic<bool> failed = false;
    absl::Status failure;
    const auto note = [&](absl::Status status) {
      if (!status.ok() && !failed.exchange(true)) failure = std::move(status);
    };
    const auto check = [&] {
      if (!failed) note(stop.Check());
    };
    const auto fill_piece = [&](int64_t i) {
      check();
      if (!failed) note(fill(i));
    };
    // Some tokens learn of a reason to stop only on the thread that made them.
    pool_.ParallelFor(pieces, fill_piece, /*meanwhile=*/check);
    return failure;
  }

  ThreadPool& pool_;
};

}  // namespace

std::unique_ptr<Device> MakeCpuDevice(ThreadPool& pool) {
  return std::make_unique<CpuDevice>(pool);
}

}  // namespace tensorand
