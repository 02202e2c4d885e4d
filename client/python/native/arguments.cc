#include "client/python/native/arguments.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/base/errors.h"
#include "kernels/base/float_environment.h"
#include "kernels/generator/this_process.h"

namespace tensorand::python {
namespace {

template <typename Integer>
bool ReadInteger(nb::handle object, Integer& value) {
  return PyLong_CheckExact(object.ptr()) && nb::try_cast(object, value, /*convert=*/false);
}

bool ReadNumber(nb::handle object, int64_t& value) { return ReadInteger(object, value); }

bool ReadNumber(nb::handle object, absl::int128& value) {
  if (int64_t narrow = 0; ReadInteger(object, narrow)) {
    value = narrow;
    return true;
  }
  uint64_t wide = 0;
  const bool fits = ReadInteger(object, wide);
  value = wide;
  return fits;
}

bool ReadNumber(nb::handle object, double& value) {
  if (int64_t integer = 0; ReadInteger(object, integer)) {
    value = static_cast<double>(integer);
    return true;
  }
  if (!PyFloat_Check(object.ptr())) return false;
  value = PyFloat_AsDouble(object.ptr());
  return true;
}

bool ReadNumber(nb::handle object, bool& value) { return nb::try_cast(object, value, false); }

bool ReadShape(nb::handle object, Shape& shape) {
  if (!nb::isinstance<nb::tuple>(object)) return ReadInteger(object, shape.emplace_back());
  const auto sizes = nb::borrow<nb::tuple>(object);
  shape.resize(sizes.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!ReadInteger(sizes[i], shape[i])) return false;
  }
  return true;
}

// Another subclass may mean something else by its numbers, as a masked array does.
bool IsPlainArray(nb::handle object, nb::handle array_type) {
  auto* type = reinterpret_cast<PyTypeObject*>(array_type.ptr());
  return Py_TYPE(object.ptr()) == type || Py_TYPE(object.ptr()) == PyType_GetSlot(type, Py_tp_base);
}

template <typename T, typename Source>
bool AddOperand(std::string_view parameter, const Shape& shape, const Source* source,
                TensorSpec& tensor) {
  constexpr bool kIsEnd = kIsRangeEnd<T> && std::is_integral_v<Source>;
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, int64_t> || kIsEnd) {
    const DefaultFloatEnvironment arithmetic;  // A subnormal float must not be read as 0.
    std::vector<uint64_t> numbers(ElementCount(shape));
    std::transform(source, source + numbers.size(), numbers.begin(), [](Source number) {
      if constexpr (kIsEnd) {
        return static_cast<uint64_t>(number) - 1;
      } else {
        return std::bit_cast<uint64_t>(static_cast<T>(number));
      }
    });
    absl::StatusOr<Operand> operand =
        Operand::From(OperandName<T>(parameter), shape, !std::is_same_v<T, double>,
                      OwnedValues(std::move(numbers)));
    // The least end has wrapped round.
    if (!operand.ok() || (kIsEnd && operand->values->greatest == INT64_MAX)) return false;
    tensor.operands.push_back(*std::move(operand));
    return true;
  }
  return false;
}

// An array of one number may stand for that number, which the SDK sees to.
template <typename D, typename T>
bool ReadArray(nb::handle object, const Parameter<D, T>& parameter, TensorSpec& tensor) {
  const auto read = [&]<typename Source>(Source) {
    nb::ndarray<const Source, nb::c_contig> array;
    return nb::try_cast(object, array, /*convert=*/false) && array.size() != 1 &&
           AddOperand<T>(parameter.name, {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                         array.data(), tensor);
  };
  return std::is_same_v<T, double> ? read(double{}) || read(float{}) : read(int64_t{});
}

// From the PyTorch layer, a row-major tensor: its shape, its dtype, and its addresses in the host's
// memory and in a GPU's, of which one may be 0. A GPU's numbers have 64 bits.
template <typename D, typename T>
bool ReadTensor(nb::handle object, const Parameter<D, T>& parameter, TensorSpec& tensor) {
  std::tuple<Shape, uint8_t, uintptr_t, uintptr_t> given;
  if (!nb::try_cast(object, given)) return false;
  const auto& [shape, dtype, on_host, on_gpu] = given;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const auto add = [&]<typename Source>(Source) {
    return AddOperand<T>(parameter.name, shape, reinterpret_cast<const Source*>(on_host), tensor);
  };
  if (on_host == 0 && on_gpu != 0) {
    tensor.operands.push_back({std::string(parameter.name), shape, std::is_integral_v<T>});
  } else {
    const auto kind = static_cast<DType>(dtype);
    const bool added = kind == DType::kFloat32   ? add(float{})
                       : kind == DType::kFloat64 ? add(double{})
                                                 : kind == DType::kInt64 && add(int64_t{});
    if (!added) return false;
  }
  if (on_gpu == 0) return true;
  const std::span numbers(reinterpret_cast<const uint64_t*>(on_gpu), ElementCount(shape));
  // NOLINTEND(performance-no-int-to-ptr)
  tensor.operands.back().values =
      std::make_shared<const OperandValues>(OperandValues{.numbers = numbers, .on_gpu = true});
  return true;
}

// The call's arguments, by their meaning.
struct Given {
  nb::handle shape;
  std::array<nb::handle, native::kMaxArguments> parameters;
  nb::handle dtype;
};

template <typename D>
nb::handle* PlaceOf(std::string_view name, Given& given) {
  nb::handle* place = name == "dtype" ? &given.dtype : name == "shape" ? &given.shape : nullptr;
  [[maybe_unused]] size_t i = 0;
  std::apply(
      [&](const auto&... each) {
        ((place = each.name == name ? &given.parameters.at(i) : place, ++i), ...);
      },
      D::Parameters());
  return place;
}

template <typename D>
bool Sort(const Call& call, Given& given) {
  const auto positional = nb::borrow<nb::tuple>(call.positional);
  if (positional.size() > 1 + std::tuple_size_v<decltype(D::Parameters())>) return false;
  for (size_t i = 0; i < positional.size(); ++i)
    (i == 0 ? given.shape : given.parameters.at(i - 1)) = positional[i];
  for (const auto [key, value] : nb::borrow<nb::dict>(call.keywords)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(key.ptr(), &size);
    if (text == nullptr) return false;
    const std::string_view name(text, size);
    if (call.has_out && name == "out") continue;
    nb::handle* place = PlaceOf<D>(name, given);
    if (place == nullptr || std::exchange(*place, value).is_valid()) return false;
  }
  return true;
}

template <typename D>
bool ReadParameters(const Call& call, const Given& given, D& distribution, TensorSpec& tensor) {
  [[maybe_unused]] size_t i = 0;
  [[maybe_unused]] const auto read = [&](const auto& parameter) {
    const nb::handle object = given.parameters.at(i++);
    if (!object.is_valid()) return !parameter.required;
    if (ReadNumber(object, distribution.*parameter.member)) return true;
    if (!call.array_type.is_valid()) return ReadTensor(object, parameter, tensor);
    return IsPlainArray(object, call.array_type) && ReadArray(object, parameter, tensor);
  };
  return std::apply([&](const auto&... each) { return (read(each) && ...); }, D::Parameters());
}

bool ReadForm(const Call& call, const Given& given, TensorSpec& tensor) {
  if (given.dtype.is_valid()) {
    PyObject* number = PyDict_GetItemWithError(call.dtypes.ptr(), given.dtype.ptr());
    if (number == nullptr) return false;
    const auto dtype = static_cast<DType>(PyLong_AsLong(number));
    if (std::exchange(tensor.dtype, dtype) != dtype && call.has_out) return false;
  }
  if (call.has_out) {
    Shape shape;
    return !given.shape.is_valid() || (ReadShape(given.shape, shape) && shape == tensor.shape);
  }
  if (given.shape.is_valid()) return ReadShape(given.shape, tensor.shape);
  if (tensor.operands.size() != 1 || RowFormOf(tensor.distribution) == RowForm::kOwn) return false;
  tensor.shape = tensor.operands.front().shape;
  return true;
}

}  // namespace

absl::Status Read(Memory memory, Destination& out) {
  auto& [address, size, gpu, queue, strides] = memory;
  // NOLINTBEGIN(performance-no-int-to-ptr): the libraries give their addresses as numbers
  out.bytes = {reinterpret_cast<std::byte*>(address), size};
  out.queue = reinterpret_cast<void*>(queue);
  // NOLINTEND(performance-no-int-to-ptr)
  out.strides = std::move(strides);
  if (gpu >= 0) {
    TENSORAND_ASSIGN_OR_RETURN(out.device, ThisProcess().Find({std::string(kGpuKind), gpu}, "out"));
  }
  return absl::OkStatus();
}

bool Read(const Call& call, TensorSpec& tensor) {
  Given given;
  const auto read = [&]<typename D>(D& distribution) {
    return Sort<D>(call, given) && ReadParameters(call, given, distribution, tensor);
  };
  if (std::visit(read, tensor.distribution) && ReadForm(call, given, tensor)) return true;
  PyErr_Clear();
  return false;
}

}  // namespace tensorand::python
