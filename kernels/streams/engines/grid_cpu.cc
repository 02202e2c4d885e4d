#include "kernels/streams/engines/grid_cpu.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/backends/cpu/philox_blocks.h"
#include "kernels/backends/cpu/vector_loop.h"

namespace tensorand::frameworks {
namespace {

constexpr size_t kTileThreads = 256;
static_assert(kTileThreads % kPhiloxPadding == 0);

using TileWords = std::array<uint32_t, 4 * kTileThreads>;

// The four words that each of `count` threads reads at `offset`.
void ReadWords(const PhiloxKey& key, uint64_t offset, uint64_t first_thread, size_t count,
               TileWords& words) {
  alignas(64) std::array<uint64_t, kTileThreads> threads;
  const size_t padded = (count + kPhiloxPadding - 1) / kPhiloxPadding * kPhiloxPadding;
  VectorLoop(padded, [&threads, first_thread](size_t i) { threads[i] = first_thread + i; });
  PhiloxBlocks(key, offset / 4, threads.data(), count, words.data());
  if (const size_t slide = offset % 4; slide > 0) {
    alignas(64) TileWords following;
    PhiloxBlocks(key, offset / 4 + 1, threads.data(), count, following.data());
    for (size_t i = 0; i < 4 * count; ++i) {
      words[i] = i % 4 + slide < 4 ? words[i + slide] : following[i + slide - 4];
    }
  }
}

// Walks over runs. What depends on the sampler is left to Sample.
class GridKernel : public Kernel {
 public:
  struct Form {
    uint64_t lanes;
    uint64_t group_lanes;  // that are computed together
    uint64_t value_size;
  };

  GridKernel(const GridDraw& draw, Form form) : grid_(draw.grid), parts_(draw.parts), form_(form) {}

  // A whole round, so that every lane of a block is used.
  int64_t grain() const final {
    const uint64_t round = form_.lanes * grid_.LaunchOf(0, 0).threads / parts_;
    return std::max(Kernel::grain(), static_cast<int64_t>(round));
  }

  absl::Status Fill(const Runs& runs, std::byte* out, const FillContext& /*context*/) final {
    const Runs values = runs.InScalars(parts_);
    const uint64_t stride = grid_.planes() * form_.value_size;
    for (uint64_t run = 0; run < values.count; ++run) {
      const uint64_t start = values.Start(run);
      for (uint64_t plane = 0; plane < grid_.planes(); ++plane) {
        std::byte* target = out + run * values.length * stride + plane * form_.value_size;
        for (uint64_t done = 0; done < values.length;) {
          done +=
              FillWithinRound(start + done, values.length - done, plane, target + done * stride);
        }
      }
    }
    return absl::OkStatus();
  }

 protected:
  // For `count` threads, writes the values of one group of lanes: a row of kTileThreads for each.
  virtual void Sample(const uint32_t* words, size_t count, std::byte* rows) const = 0;

 private:
  // Returns how many of the `length` values it wrote.
  uint64_t FillWithinRound(uint64_t start, uint64_t length, uint64_t plane, std::byte* out) const {
    const GridLaunch launch = grid_.LaunchOf(start, plane);
    const uint64_t threads = launch.threads;
    const uint64_t row = (start - launch.start) / threads;
    const uint64_t round = row / form_.lanes;
    const uint64_t round_start = launch.start + round * form_.lanes * threads;

    // The wanted values, counted from the round's start, and the threads that make them.
    const uint64_t begin = start - round_start;
    uint64_t end =
        std::min({begin + length, form_.lanes * threads, launch.start + launch.size - round_start});
    uint64_t thread = 0;
    uint64_t end_thread = threads;
    if (end - begin < threads) {
      thread = start - launch.start - row * threads;
      end_thread = std::min(thread + end - begin, threads);
      end = begin + end_thread - thread;
    }

    alignas(64) TileWords words;
    alignas(64) std::array<std::byte, 2 * kTileThreads * sizeof(uint64_t)> rows;
    for (; thread < end_thread; thread += kTileThreads) {
      const size_t count = std::min(kTileThreads, end_thread - thread);
      ReadWords(grid_.key(), launch.offset + 4 * round, thread, count, words);
      bool sampled = false;
      for (uint64_t lane = 0; lane < form_.lanes; ++lane) {
        const uint64_t in_group = lane & (form_.group_lanes - 1);
        sampled = sampled && in_group > 0;
        const uint64_t first = lane * threads + thread;
        const uint64_t from = std::max(first, begin);
        const uint64_t to = std::min(first + count, end);
        if (from >= to) continue;
        if (!sampled) Sample(&words[(lane - in_group) * 4 / form_.lanes], count, rows.data());
        sampled = true;
        Store(&rows[(in_group * kTileThreads + from - first) * form_.value_size], to - from,
              out + (from - begin) * grid_.planes() * form_.value_size);
      }
    }
    return end - begin;
  }

  void Store(const std::byte* values, size_t count, std::byte* out) const {
    const auto spread = [&]<typename Bits>(Bits) {
      for (size_t i = 0; i < count; ++i) {
        std::memcpy(out + 2 * i * sizeof(Bits), values + i * sizeof(Bits), sizeof(Bits));
      }
    };
    if (grid_.planes() == 1) {
      std::memcpy(out, values, count * form_.value_size);
    } else {
      form_.value_size == 4 ? spread(uint32_t{}) : spread(uint64_t{});
    }
  }

  Grid grid_;
  uint64_t parts_;
  Form form_;
};

template <typename S>
void SampleTile(const S& sampler, const uint32_t* words, size_t count, typename S::Value* out) {
  VectorLoop(count, [=](size_t i) {
    std::array<typename S::Value, S::kValues> values;
    sampler(words + 4 * i, values.data());
    out[i] = values.front();
    if constexpr (S::kValues == 2) out[kTileThreads + i] = values.back();
  });
}

// The table is read in a loop of its own, because a vector loop would read it a lane at a time.
template <typename T>
  requires std::is_same_v<Wide<T>, float>
void SampleTile(const GridNormal<T, true>& sampler, const uint32_t* words, size_t count, T* out) {
  alignas(64) std::array<float, kTileThreads> logarithms;
  alignas(64) std::array<int32_t, kTileThreads> steps;
  alignas(64) std::array<uint32_t, kTileThreads> places;
  alignas(64) std::array<circuit::SineSegments, kTileThreads> segments;
  VectorLoop(count, [words, &logarithms, &steps, &places](size_t i) {
    logarithms[i] = CudaLog(GridFraction<float>(words + 4 * i));
    steps[i] = circuit::StepsOf(GridNormal<T, true>::Angle(words + 4 * i + 1));
    places[i] = circuit::SegmentOf(steps[i]);
  });
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(&segments[i], &circuit::SegmentsAt(places[i]), sizeof(segments[i]));
  }
  VectorLoop(count, [sampler, out, &logarithms, &steps, &segments](size_t i) {
    std::array<T, 2> values;
    sampler.Place({logarithms[i], circuit::SinCos(steps[i], segments[i])}, values.data());
    out[i] = values.front();
    out[kTileThreads + i] = values.back();
  });
}

template <typename S>
class SamplerKernel final : public GridKernel {
  using Value = typename S::Value;

 public:
  SamplerKernel(const GridDraw& draw, const S& sampler)
      : GridKernel(draw, {kLanesOf<S>, S::kValues, sizeof(Value)}), sampler_(sampler) {}

 private:
  void Sample(const uint32_t* words, size_t count, std::byte* rows) const override {
    SampleTile(sampler_, words, count, reinterpret_cast<Value*>(rows));
  }

  S sampler_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCpuKernel(const GridDraw& draw) {
  const auto make = [&]<typename S>(const S& sampler) -> std::unique_ptr<Kernel> {
    return std::make_unique<SamplerKernel<S>>(draw, sampler);
  };
  return std::visit(make, draw.sampler);
}

}  // namespace tensorand::frameworks
