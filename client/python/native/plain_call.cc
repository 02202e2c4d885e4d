#include "client/python/native/plain_call.h"

#include <array>
#include <span>
#include <string_view>
#include <utility>

namespace tensorand::python {
namespace {

bool ReadNumber(PyObject* object, int64_t& value) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
}

bool ReadNumber(PyObject* object, absl::int128& value) {
  int64_t narrow = 0;
  if (!ReadNumber(object, narrow)) return false;
  value = narrow;
  return true;
}

bool ReadNumber(PyObject* object, double& value) {
  int64_t integer = 0;
  if (ReadNumber(object, integer)) {
    value = static_cast<double>(integer);
    return true;
  }
  if (!PyFloat_Check(object)) return false;
  value = PyFloat_AsDouble(object);
  return true;
}

bool ReadNumber(PyObject* object, bool& value) {
  value = object == Py_True;
  return value || object == Py_False;
}

// An array of one number is left to the general way, where it stands for that number.
bool ReadOperand(PyObject* object, std::string_view name, const KnownObjects& known,
                 TensorSpec& tensor) {
  constexpr int64_t kMostNumbers = int64_t{1} << 24;
  auto* own_type = reinterpret_cast<PyTypeObject*>(known.array_type);
  if (Py_TYPE(object) != own_type && Py_TYPE(object) != PyType_GetSlot(own_type, Py_tp_base))
    return false;
  const Reference dtype(PyObject_GetAttrString(object, "dtype"));
  if (dtype.get() != known.float64) return false;
  const Reference sizes(PyObject_GetAttrString(object, "shape"));
  Shape shape;
  if (!sizes || !ReadShape(sizes.get(), shape) || !ValidateShape(shape).ok()) return false;
  const int64_t count = ElementCount(shape);
  if (count < 2 || count > kMostNumbers) return false;
  const Reference bytes(PyObject_CallMethod(object, "tobytes", nullptr));
  if (!bytes || std::cmp_not_equal(PyBytes_Size(bytes.get()), count * sizeof(double))) return false;
  const std::span numbers(reinterpret_cast<const double*>(PyBytes_AsString(bytes.get())), count);
  absl::StatusOr<Operand> operand = Operand::Of(std::string(name), std::move(shape), numbers);
  if (!operand.ok()) return false;
  tensor.operands.push_back(*std::move(operand));
  return true;
}

// The shape, the parameters in their order, and the dtype.
struct Given {
  PyObject* shape = nullptr;
  std::array<PyObject*, native::kMaxArguments> parameters{};
  PyObject* dtype = nullptr;
};

template <typename D>
PyObject** PlaceOf(std::string_view name, Given& given) {
  PyObject** place = name == "dtype" ? &given.dtype : name == "shape" ? &given.shape : nullptr;
  [[maybe_unused]] size_t i = 0;
  std::apply(
      [&](const auto&... each) {
        ((place = each.name == name ? &given.parameters.at(i) : place, ++i), ...);
      },
      D::Parameters());
  return place;
}

template <typename D>
bool Sort(PyObject* arguments, PyObject* keywords, bool has_out, Given& given) {
  const Py_ssize_t count = PyTuple_Size(arguments);
  if (std::cmp_greater(count, 1 + std::tuple_size_v<decltype(D::Parameters())>)) return false;
  for (Py_ssize_t i = 0; i < count; ++i)
    (i == 0 ? given.shape : given.parameters.at(i - 1)) = PyTuple_GetItem(arguments, i);
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t next = 0; PyDict_Next(keywords, &next, &key, &value) != 0;) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(key, &size);
    if (text == nullptr) return false;
    const std::string_view name(text, size);
    if (has_out && name == "out") continue;
    PyObject** place = PlaceOf<D>(name, given);
    if (place == nullptr || std::exchange(*place, value) != nullptr) return false;
  }
  return true;
}

// `known` is null where no parameter may be a tensor.
template <typename D>
bool ReadParameters(const Given& given, const KnownObjects* known, D& distribution,
                    TensorSpec& tensor) {
  [[maybe_unused]] size_t i = 0;
  [[maybe_unused]] const auto read = [&](const auto& parameter) {
    PyObject* object = given.parameters.at(i++);
    if (object == nullptr) return !parameter.required;
    return ReadNumber(object, distribution.*parameter.member) ||
           (known != nullptr && ReadOperand(object, parameter.name, *known, tensor));
  };
  return std::apply([&](const auto&... each) { return (read(each) && ...); }, D::Parameters());
}

bool Read(PyObject* arguments, PyObject* keywords, const KnownObjects& known, const TensorSpec* out,
          TensorSpec& tensor) {
  Given given;
  const auto read = [&]<typename D>(D& distribution) {
    return Sort<D>(arguments, keywords, out != nullptr, given) &&
           ReadParameters(given, out == nullptr ? &known : nullptr, distribution, tensor);
  };
  if (!std::visit(read, tensor.distribution)) return false;
  if (given.dtype != nullptr) {
    PyObject* number = PyDict_GetItemWithError(known.dtype_numbers, given.dtype);
    if (number == nullptr) return false;
    tensor.dtype = static_cast<DType>(PyLong_AsLong(number));
  } else if (out != nullptr) {
    tensor.dtype = out->dtype;
  }
  if (given.shape == nullptr && out != nullptr) {
    tensor.shape = out->shape;
  } else if (given.shape == nullptr && tensor.operands.size() == 1 &&
             RowFormOf(tensor.distribution) != RowForm::kOwn) {
    tensor.shape = tensor.operands.front().shape;
  } else if (given.shape == nullptr || !ReadShape(given.shape, tensor.shape)) {
    return false;
  }
  return out == nullptr || (tensor.dtype == out->dtype && tensor.shape == out->shape);
}

}  // namespace

bool ReadShape(PyObject* object, Shape& shape) {
  if (!PyTuple_Check(object)) return ReadNumber(object, shape.emplace_back());
  shape.resize(PyTuple_Size(object));
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i) {
    if (!ReadNumber(PyTuple_GetItem(object, i), shape[i])) return false;
  }
  return true;
}

std::optional<TensorSpec> ReadPlainCall(TensorSpec tensor, PyObject* arguments, PyObject* keywords,
                                        const KnownObjects& known, const TensorSpec* out) {
  if (Read(arguments, keywords, known, out, tensor)) return tensor;
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace tensorand::python
