#include <array>
#include <optional>

#include "absl/log/absl_check.h"
#include "client/local/local.h"
#include "client/python/native/casters.h"
#include "kernels/base/errors.h"

namespace tensorand::python {
namespace {

// NumPy's bitgen_t.
struct BitSource {
  void* state;
  uint64_t (*next_word)(void*);
  uint32_t (*next_half)(void*);
  double (*next_fraction)(void*);
  uint64_t (*next_raw)(void*);
};

// Hands NumPy the elements of one uint64 tensor, which is too long to run out. NumPy calls it under
// its own lock, without the GIL.
class WordFeed {
 public:
  absl::Status Seek(const v1::Recipe& recipe, int64_t word, int64_t spare) {
    v1::ExpandRequest request;
    *request.mutable_recipe() = recipe;
    v1::TensorInfo unused;
    TENSORAND_ASSIGN_OR_RETURN(Expansion expansion, local::Prepare(request, kCpuKind, unused));
    expansion_.emplace(std::move(expansion));
    read_ = word;
    next_ = words_.size();
    spare_ = spare;
    return absl::OkStatus();
  }

  std::tuple<int64_t, int64_t> Tell() const {
    return {read_ - static_cast<int64_t>(words_.size() - next_), spare_};
  }

  void Serve(const nb::capsule& source) {
    *static_cast<BitSource*>(source.data("BitGenerator")) = {this, NextWord, NextHalf, NextFraction,
                                                             NextWord};
  }

 private:
  static uint64_t NextWord(void* self) {
    auto& feed = *static_cast<WordFeed*>(self);
    if (feed.next_ == feed.words_.size()) [[unlikely]]
      feed.Refill();
    return feed.words_[feed.next_++];
  }

  static uint32_t NextHalf(void* self) {
    int64_t& spare = static_cast<WordFeed*>(self)->spare_;
    if (spare >= 0) return std::exchange(spare, -1);
    const uint64_t word = NextWord(self);
    spare = static_cast<int64_t>(word >> 32);
    return static_cast<uint32_t>(word);
  }

  static double NextFraction(void* self) {
    return static_cast<double>(NextWord(self) >> 11) * 0x1p-53;
  }

  [[gnu::noinline]] void Refill() {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Seek comes before Serve.
    ABSL_CHECK_OK(expansion_->Read(read_ * int64_t{sizeof(uint64_t)},
                                   std::as_writable_bytes(std::span(words_))));
    read_ += std::ssize(words_);
    next_ = 0;
  }

  alignas(64) std::array<uint64_t, 1024> words_{};
  size_t next_ = 0;
  int64_t read_ = 0;
  int64_t spare_ = -1;  // the half of a word that waits, if any
  std::optional<Expansion> expansion_;
};

}  // namespace

void AddWordFeed(nb::module_& module) {
  nb::class_<WordFeed>(module, "WordFeed")
      .def(nb::init<>())
      .def("seek", &WordFeed::Seek)
      .def("tell", &WordFeed::Tell)
      .def("serve", &WordFeed::Serve);
}

}  // namespace tensorand::python
