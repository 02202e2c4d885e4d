// What the SDK is asked. The structs are made for designated initialisers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kernels/selection/selection.h"
#include "kernels/tensor/dtype.h"
#include "kernels/tensor/recipe.h"
#include "kernels/tensor/tensor_spec.h"

namespace tensorand::client {

// NOLINTBEGIN(misc-unused-using-decls): so that one namespace serves a user.
using tensorand::All, tensorand::Box, tensorand::Range, tensorand::Rows, tensorand::Coo;
using tensorand::Arithmetic, tensorand::Diagonal, tensorand::Layout, tensorand::Shape;
using tensorand::Categorical, tensorand::Operand, tensorand::Float8E4M3Fn, tensorand::Float8E5M2;
using tensorand::Cauchy, tensorand::Geometric, tensorand::Slope;
using tensorand::Csr, tensorand::Shard, tensorand::MeshAxis, tensorand::Selection;
using tensorand::CudnnAttentionDropout;
using tensorand::DType, tensorand::Float16, tensorand::BFloat16;
using tensorand::Exponential, tensorand::Dropout, tensorand::Threshold, tensorand::RawBits;
using tensorand::FlashAttentionDropout, tensorand::EfficientAttentionDropout;
using tensorand::Gamma, tensorand::Beta, tensorand::Poisson, tensorand::Binomial;
using tensorand::LogNormal, tensorand::Gumbel, tensorand::Laplace, tensorand::Dirichlet;
using tensorand::Multinomial, tensorand::Sample;
using tensorand::TruncatedNormal, tensorand::Bernoulli, tensorand::Permutation;
using tensorand::Uniform, tensorand::RandInt, tensorand::Normal, tensorand::Distribution;
// NOLINTEND(misc-unused-using-decls)

// What is computed and where. It never affects a value, or the state afterwards.
struct Delivery {
  Selection selection;
  std::optional<Layout> layout;
  std::string run_on;        // if empty, the request's device; for a recipe, the CPU
  bool no_fallback = false;  // refuse, rather than use the CPU, if that device has no kernel
};

// A state given in full. A draw from it touches no generator.
struct OwnSeed {
  uint64_t seed = 0;
  std::string stream;
  uint64_t offset = 0;               // on the native stream, the number of draws before this one
  std::optional<std::string> label;  // draw from the seed's fork with this label
  std::vector<uint32_t> words;       // in the place of `seed`: NumPy's list, or JAX's key
};

// A tensor that a draw should be like. What is left out has no say.
struct Example {
  Shape shape;
  std::optional<DType> dtype;
  std::string device;
  std::optional<Layout> layout;
  Selection selection;
};

struct DrawRequest {
  Distribution distribution;
  Shape shape;
  std::optional<DType> dtype;  // if absent, the examples', or what the stream's library gives
  std::optional<Diagonal> diagonal;

  std::string device;            // whose generator; the CPU if empty
  std::optional<int64_t> index;  // a registered state, used without switching to it
  std::optional<OwnSeed> own_seed;
  std::optional<int64_t> op_seed;  // Paddle's and CINN's per-call seed
  std::optional<Arithmetic> arithmetic;

  Delivery delivery;
  std::vector<Example> like;  // fills in the shape, dtype, device, layout and selection

  std::vector<Operand> operands;  // the parameters that are tensors, from Operand::Of
};

struct CallOptions {
  // Calls that share an id make one change, and get one result. If empty, the SDK makes one up.
  std::string request_id;
  // For the whole call, with its retries. If absent, the client's.
  std::optional<absl::Duration> timeout;
};

// Whose generators a state call is about: one device's, or those of every device of a kind.
struct Scope {
  std::string device;  // the CPU if both are empty; for Seed, every device
  std::string kind;    // as in "gpu"
};

// The caller's memory, for local expansion.
struct Buffer {
  std::span<std::byte> bytes;
  std::string device;           // that it belongs to: the CPU if empty, or a GPU
  void* cuda_stream = nullptr;  // on which a GPU's work is ordered; it is not waited for
};

// What to do about the draws made since a namespace was exported.
enum class ImportMode : bool {
  kReplay,     // hand them out again
  kSkipAhead,  // move every state a long, random way on
};

}  // namespace tensorand::client
