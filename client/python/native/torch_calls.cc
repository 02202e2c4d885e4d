// Tells whether PyTorch has called a kernel with such arguments before. Asking a tensor about
// itself in Python would take longer than PyTorch's whole draw.

#include <dlfcn.h>

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "client/python/native/casters.h"
#include "kernels/base/errors.h"

namespace tensorand::python {
namespace {

// A function of PyTorch's stable C interface. It takes the address of a tensor, which is itself no
// more than the address that Python knows as `_cdata`.
template <typename Result>
class Getter {
 public:
  Getter(void* library, const char* name)
      : function_(reinterpret_cast<Function*>(dlsym(library, name))) {}

  bool exists() const { return function_ != nullptr; }

  Result operator()(void* tensor) const {
    Result result{};
    function_(static_cast<void*>(&tensor), &result);
    return result;
  }

 private:
  using Function = int32_t(void*, Result*);
  Function* function_;
};

void Append(std::string& key, char kind, const auto& value) {
  key.push_back(kind);
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void* AddressOf(nb::handle object) {
  static const nb::handle kName = PyUnicode_InternFromString("_cdata");
  const nb::object number = nb::steal(PyObject_GetAttr(object.ptr(), kName.ptr()));
  return number.is_valid() ? PyLong_AsVoidPtr(number.ptr()) : nullptr;
}

class CallReader {
 public:
  static absl::StatusOr<CallReader> Create(const char* path, nb::handle tensor,
                                           nb::handle parameter, nb::handle generator) {
    CallReader self(dlopen(path, RTLD_NOLOAD | RTLD_LAZY), tensor, parameter, generator);
    if (self.data_.exists() && self.rank_.exists() && self.sizes_.exists() &&
        self.strides_.exists() && self.dtype_.exists() && self.device_.exists() &&
        self.offset_.exists() && self.room_.exists()) {
      return self;
    }
    return FieldError(absl::StatusCode::kFailedPrecondition, "torch", path,
                      " lacks PyTorch's stable C interface");
  }

  nb::object Read(std::string_view name, const nb::tuple& positional,
                  const nb::dict& keywords) const {
    Call call;
    call.key.reserve(256);
    call.key.append(name).push_back('\0');
    bool is_plain = true;
    for (Py_ssize_t i = 0, count = PyTuple_Size(positional.ptr()); i < count; ++i)
      is_plain = is_plain && Add(PyTuple_GetItem(positional.ptr(), i), call);
    PyObject* value = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(keywords.ptr(), &place, nullptr, &value) != 0;)
      is_plain = is_plain && Add(value, call);
    if (PyErr_Occurred() != nullptr) return {};
    if (!is_plain || call.data == nullptr) return nb::none();
    return nb::make_tuple(nb::bytes(call.key.data(), call.key.size()), call.tensor,
                          reinterpret_cast<uintptr_t>(call.data));
  }

 private:
  struct Call {
    std::string key;
    nb::handle tensor;
    void* data = nullptr;
  };

  CallReader(void* library, nb::handle tensor, nb::handle parameter, nb::handle generator)
      : tensor_(tensor),
        parameter_(parameter),
        generator_(generator),
        data_(library, "aoti_torch_get_data_ptr"),
        rank_(library, "aoti_torch_get_dim"),
        sizes_(library, "aoti_torch_get_sizes"),
        strides_(library, "aoti_torch_get_strides"),
        dtype_(library, "aoti_torch_get_dtype"),
        device_(library, "aoti_torch_get_device_index"),
        offset_(library, "aoti_torch_get_storage_offset"),
        room_(library, "aoti_torch_get_storage_numel") {}

  bool Add(nb::handle value, Call& call) const {
    const nb::handle type = value.type();
    if (type.is(tensor_) || type.is(parameter_)) return AddTensor(value, call);
    if (value.is_none()) {
      call.key.push_back('n');
    } else if (PyFloat_CheckExact(value.ptr())) {
      Append(call.key, 'f', PyFloat_AsDouble(value.ptr()));
    } else if (PyLong_CheckExact(value.ptr())) {
      Append(call.key, 'i', PyLong_AsLongLong(value.ptr()));
    } else if (type.is(generator_)) {
      Append(call.key, 'g', AddressOf(value));
    } else {
      return false;
    }
    return true;
  }

  bool AddTensor(nb::handle value, Call& call) const {
    void* tensor = AddressOf(value);
    if (tensor == nullptr || call.tensor.is_valid()) return false;
    const std::span sizes(sizes_(tensor), rank_(tensor));
    const int64_t count = std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
    if (offset_(tensor) + count > room_(tensor)) return false;
    call.tensor = value;
    call.data = data_(tensor);
    Append(call.key, 't', dtype_(tensor));
    Append(call.key, 'd', device_(tensor));
    const int64_t* strides = strides_(tensor);
    for (const int64_t size : sizes) Append(call.key, 's', std::pair(size, *strides++));
    return true;
  }

  nb::handle tensor_;
  nb::handle parameter_;
  nb::handle generator_;
  Getter<void*> data_;
  Getter<int64_t> rank_;
  Getter<const int64_t*> sizes_;
  Getter<const int64_t*> strides_;
  Getter<int32_t> dtype_;
  Getter<int32_t> device_;
  Getter<int64_t> offset_;
  Getter<int64_t> room_;  // elements in its storage
};

}  // namespace

void AddTorchCalls(nb::module_& module) {
  nb::class_<CallReader>(module, "CallReader")
      .def_static("of", CallReader::Create)
      .def("read", &CallReader::Read);
}

}  // namespace tensorand::python
