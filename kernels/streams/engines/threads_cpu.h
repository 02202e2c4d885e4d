#pragma once

#include <memory>

#include "kernels/dispatch/kernel.h"
#include "kernels/streams/engines/best_target.h"
#include "kernels/streams/engines/threads.h"

namespace tensorand::frameworks {

template <typename Source>
std::unique_ptr<Kernel> MakeCpuKernel(const ThreadDraw<Source>& draw) {
  class ThreadKernel final : public Kernel {
   public:
    explicit ThreadKernel(const ThreadDraw<Source>& draw)
        : source_(draw.source), tensor_(draw.tensor), maps_(ArgumentMaps::Of(tensor_).value()) {}

    int64_t grain() const override { return int64_t{1} << 13; }

    absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& /*context*/) override {
      auto* values = reinterpret_cast<typename Source::Value*>(out);
      OnBestTarget([&] {
        for (uint64_t run = 0; run < runs.count; ++run, values += runs.length) {
          const uint64_t start = runs.Start(run);
          for (uint64_t i = 0; i < runs.length; ++i) source_(maps_, start, runs.length, i, values);
        }
      });
      return absl::OkStatus();
    }

   private:
    Source source_;
    TensorSpec tensor_;  // keeps the operands' values
    ArgumentMaps maps_;
  };
  return std::make_unique<ThreadKernel>(draw);
}

}  // namespace tensorand::frameworks
