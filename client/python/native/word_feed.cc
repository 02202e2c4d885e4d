#include "client/python/native/word_feed.h"

#include <optional>

#include "absl/log/absl_check.h"
#include "client/local/local.h"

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
  PyObject* Seek(PyObject* const* arguments) {
    v1::ExpandRequest request;
    if (!Parse(arguments[0], *request.mutable_recipe())) return nullptr;
    v1::TensorInfo unused;
    absl::StatusOr<Expansion> expansion = local::Prepare(request, kCpuKind, unused);
    if (!expansion.ok()) return Raise(expansion.status());
    expansion_.emplace(*std::move(expansion));
    read_ = PyLong_AsLongLong(arguments[1]);
    next_ = words_.size();
    spare_ = PyLong_AsLongLong(arguments[2]);
    Py_RETURN_NONE;
  }

  PyObject* Tell(PyObject* const* /*arguments*/) {
    return Py_BuildValue("ll", read_ - static_cast<int64_t>(words_.size() - next_), spare_);
  }

  PyObject* Serve(PyObject* const* arguments) {
    auto* source = static_cast<BitSource*>(PyCapsule_GetPointer(arguments[0], "BitGenerator"));
    if (source == nullptr) return nullptr;
    *source = {this, NextWord, NextHalf, NextFraction, NextWord};
    Py_RETURN_NONE;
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

int AddWordFeed(PyObject* module) {
  using Type = Wrapped<WordFeed>;
  static std::array methods = {Type::Define<&WordFeed::Seek, 3>("seek"),
                               Type::Define<&WordFeed::Tell, 0>("tell"),
                               Type::Define<&WordFeed::Serve, 1>("serve"), PyMethodDef{}};
  return Type::AddType(module, "tensorand._kernels.WordFeed", methods.data());
}

}  // namespace tensorand::python
