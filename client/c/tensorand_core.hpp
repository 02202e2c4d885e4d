// The C interface for C++17: objects that free themselves, and exceptions. Only the C interface is
// linked, so any compiler and any standard library will do.
//
//   tensorand::core::Generator generator(42, "torch-cuda:a100");
//   std::vector<float> noise = generator.Draw<float>({"normal", {4}});
#ifndef TENSORAND_CORE_HPP_
#define TENSORAND_CORE_HPP_

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorand_core.h"

namespace tensorand::core {

using Sizes = std::vector<int64_t>;
using Target = tensorand_target;
using Info = tensorand_info;

class Error : public std::runtime_error {
 public:
  explicit Error(tensorand_status code)
      : std::runtime_error(tensorand_error_message()),
        code_(code),
        field_(tensorand_error_field()) {}

  tensorand_status code() const { return code_; }
  const std::string& field() const { return field_; }

 private:
  tensorand_status code_;
  std::string field_;
};

namespace internal {

inline void Check(tensorand_status status) {
  if (status != TENSORAND_OK) throw Error(status);
}

template <auto kFree>
struct Free {
  template <typename T>
  void operator()(T* object) const {
    kFree(object);
  }
};

// Owns what `make` puts in its last argument.
template <typename T, auto kFree>
class Handle {
 public:
  T* get() const { return object_.get(); }

 protected:
  Handle() = default;

  template <typename... Parameters, typename... Arguments>
  explicit Handle(tensorand_status (*make)(Parameters...), Arguments... arguments) {
    T* made = nullptr;
    const tensorand_status status = make(arguments..., &made);
    object_.reset(made);
    Check(status);
  }

 private:
  std::unique_ptr<T, Free<kFree>> object_;
};

template <typename T>
std::string Saved(tensorand_status (*save)(const T*, char**), const T* object) {
  char* json = nullptr;
  Check(save(object, &json));
  return std::unique_ptr<char, Free<tensorand_free>>(json).get();
}

template <typename T>
std::string DTypeOf() {
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>, "use a Target for this type");
  const char* kind = std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint";
  return kind + std::to_string(8 * sizeof(T));
}

template <typename T, typename Fill>
std::vector<T> Filled(const Info& info, const Fill& fill) {
  if (info.dtype != DTypeOf<T>()) {
    throw std::invalid_argument("dtype: the tensor is " + std::string(info.dtype) + ", not " +
                                DTypeOf<T>());
  }
  std::vector<T> values(info.size / sizeof(T));
  fill(Target{values.data(), info.size, nullptr, 0, nullptr, nullptr});
  return values;
}

inline void CheckCount(size_t count, size_t expected, const char* name) {
  if (count != expected) throw std::invalid_argument(std::string(name) + ": has the wrong length");
}

}  // namespace internal

// What a tensor should hold, as in Spec("normal", {3, 4}).Set("std", 0.02).
class Spec : public internal::Handle<tensorand_spec, tensorand_spec_free> {
 public:
  Spec(const std::string& distribution, const Sizes& shape)
      : Handle(tensorand_spec_new, distribution.c_str(), shape.data(), shape.size()) {}

  template <typename Number>
  Spec&& Set(const std::string& parameter, Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
      return Checked(tensorand_spec_set_real(get(), parameter.c_str(), value));
    } else if constexpr (std::is_signed_v<Number>) {
      return Checked(tensorand_spec_set_integer(get(), parameter.c_str(), value));
    } else {
      return Checked(tensorand_spec_set_unsigned(get(), parameter.c_str(), value));
    }
  }

  // A parameter that is a tensor of double or of int64_t.
  template <typename Number>
  Spec&& Set(const std::string& parameter, const std::vector<Number>& values, const Sizes& shape) {
    size_t count = 1;
    for (const int64_t size : shape) count *= static_cast<size_t>(size);
    internal::CheckCount(values.size(), count, "values");
    if constexpr (std::is_floating_point_v<Number>) {
      return Checked(tensorand_spec_set_reals(get(), parameter.c_str(), values.data(), shape.data(),
                                              shape.size()));
    } else {
      return Checked(tensorand_spec_set_integers(get(), parameter.c_str(), values.data(),
                                                 shape.data(), shape.size()));
    }
  }

  Spec&& SetDType(const std::string& dtype) {
    return Checked(tensorand_spec_set_dtype(get(), dtype.c_str()));
  }
  Spec&& SetDiagonal(int64_t num, int64_t step, double value = 1) {
    return Checked(tensorand_spec_set_diagonal(get(), num, step, value));
  }
  Spec&& SetOpSeed(int64_t op_seed) { return Checked(tensorand_spec_set_op_seed(get(), op_seed)); }
  Spec&& SetArithmetic(const std::string& arithmetic) {
    return Checked(tensorand_spec_set_arithmetic(get(), arithmetic.c_str()));
  }

 private:
  Spec&& Checked(tensorand_status status) {
    internal::Check(status);
    return std::move(*this);
  }
};

// The part of a tensor that is wanted; by default, all of it.
class Selection : public internal::Handle<tensorand_selection, tensorand_selection_free> {
 public:
  Selection() = default;

  static Selection Box(const Sizes& starts, const Sizes& stops) {
    internal::CheckCount(stops.size(), starts.size(), "stops");
    return Selection(tensorand_selection_box, starts.data(), stops.data(), starts.size());
  }
  static Selection Rows(const Sizes& ids) {
    return Selection(tensorand_selection_rows, ids.data(), ids.size());
  }
  // A list of indices for each of the first dimensions.
  static Selection Coo(const std::vector<Sizes>& indices) {
    Sizes all;
    for (const Sizes& along : indices) {
      internal::CheckCount(along.size(), indices.front().size(), "indices");
      all.insert(all.end(), along.begin(), along.end());
    }
    return Selection(tensorand_selection_coo, all.data(), indices.size(),
                     indices.empty() ? 0 : indices.front().size());
  }
  static Selection Csr(const Sizes& row_offsets, const Sizes& columns) {
    const int64_t* offsets = row_offsets.empty() ? nullptr : row_offsets.data();
    return Selection(tensorand_selection_csr, offsets, row_offsets.size() - 1, columns.data(),
                     columns.size());
  }
  static Selection Shard(const Sizes& mesh, const std::vector<int32_t>& dimensions, int64_t rank,
                         const std::vector<int32_t>& order = {}) {
    internal::CheckCount(dimensions.size(), mesh.size(), "dimensions");
    if (!order.empty()) internal::CheckCount(order.size(), mesh.size(), "order");
    return Selection(tensorand_selection_shard, mesh.data(), dimensions.data(),
                     order.empty() ? nullptr : order.data(), mesh.size(), rank);
  }

 private:
  using Handle::Handle;
};

// Determines one tensor for ever.
class Recipe : public internal::Handle<tensorand_recipe, tensorand_recipe_free> {
 public:
  static Recipe FromJson(std::string_view json) {
    return Recipe(tensorand_recipe_from_json, json.data(), json.size());
  }
  std::string ToJson() const { return internal::Saved(tensorand_recipe_to_json, get()); }

  // Gives a saved recipe the values of a parameter that is a tensor.
  void Set(const std::string& parameter, const std::vector<double>& values) {
    internal::Check(
        tensorand_recipe_set_reals(get(), parameter.c_str(), values.data(), values.size()));
  }
  void Set(const std::string& parameter, const std::vector<int64_t>& values) {
    internal::Check(
        tensorand_recipe_set_integers(get(), parameter.c_str(), values.data(), values.size()));
  }

  Info Measure(const Selection& selection = {}) const {
    Info info;
    internal::Check(tensorand_recipe_measure(get(), selection.get(), &info));
    return info;
  }
  void Expand(const Target& out, const Selection& selection = {}) const {
    internal::Check(tensorand_recipe_expand(get(), selection.get(), &out));
  }
  // T must be the dtype's type.
  template <typename T>
  std::vector<T> Expand(const Selection& selection = {}) const {
    return internal::Filled<T>(Measure(selection),
                               [&](const Target& out) { Expand(out, selection); });
  }

 private:
  friend class Generator;
  using Handle::Handle;
};

// One state. It can be moved but not copied, since a copy would repeat its numbers.
class Generator : public internal::Handle<tensorand_generator, tensorand_generator_free> {
 public:
  explicit Generator(uint64_t seed, const std::string& stream = "native")
      : Handle(tensorand_generator_seed, stream.c_str(), seed) {}

  static Generator FromSeedWords(const std::vector<uint32_t>& words, const std::string& stream) {
    return Generator(tensorand_generator_seed_words, stream.c_str(), words.data(), words.size());
  }
  Generator Fork(const std::string& label) const {
    return Generator(tensorand_generator_fork, get(), label.c_str());
  }

  static Generator FromJson(std::string_view json) {
    return Generator(tensorand_generator_from_json, json.data(), json.size());
  }
  std::string ToJson() const { return internal::Saved(tensorand_generator_to_json, get()); }

  // The bytes in which the stream's own library keeps a state.
  static Generator FromFramework(const std::string& stream, std::string_view bytes) {
    return Generator(tensorand_generator_from_framework, stream.c_str(), bytes.data(),
                     bytes.size());
  }
  std::string ToFramework() const {
    void* bytes = nullptr;
    size_t size = 0;
    internal::Check(tensorand_generator_to_framework(get(), &bytes, &size));
    const std::unique_ptr<void, internal::Free<tensorand_free>> owner(bytes);
    return {static_cast<const char*>(bytes), size};
  }

  Info Measure(const Spec& spec, const Selection& selection = {}) const {
    Info info;
    internal::Check(tensorand_measure(get(), spec.get(), selection.get(), &info));
    return info;
  }
  Recipe Reserve(const Spec& spec) { return Recipe(tensorand_reserve, get(), spec.get()); }
  Recipe Draw(const Spec& spec, const Target& out, const Selection& selection = {}) {
    return Recipe(tensorand_draw, get(), spec.get(), selection.get(), &out);
  }
  // T must be the dtype's type.
  template <typename T>
  std::vector<T> Draw(const Spec& spec, const Selection& selection = {}) {
    return internal::Filled<T>(Measure(spec, selection),
                               [&](const Target& out) { Draw(spec, out, selection); });
  }

 private:
  using Handle::Handle;
};

}  // namespace tensorand::core

#endif  // TENSORAND_CORE_HPP_
