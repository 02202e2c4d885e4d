// Python's stable ABI, so that one build serves every release from 3.10 on.
#pragma once

#define Py_LIMITED_API 0x030A0000  // NOLINT(readability-identifier-naming)
#include <python3.12/Python.h>

#include <array>
#include <memory>
#include <string_view>

#include "absl/status/status.h"

// These headers know None, True and False to be immortal, and return them with no new reference.
// Before Python 3.12 they are not, and later ones mark them in another way, so a new reference must
// come from the running interpreter's own function.
#undef Py_NewRef
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE
#define Py_RETURN_NONE return Py_NewRef(Py_None)  // NOLINT(readability-identifier-naming)

namespace tensorand::python {

struct Unreference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Unreference>;

inline PyObject* NewBytes(const std::string& bytes) {
  return PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes));
}

// For what the SDK has already checked, or cannot.
inline PyObject* Raise(const absl::Status& status) {
  PyErr_SetString(absl::IsResourceExhausted(status) ? PyExc_MemoryError : PyExc_RuntimeError,
                  std::string(status.message()).c_str());
  return nullptr;
}

template <typename Message>
bool Parse(PyObject* bytes, Message& message) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(bytes, &data, &size) != 0) return false;
  if (message.ParseFromString(std::string_view(data, size))) return true;
  Raise(absl::InvalidArgumentError("a message is damaged"));
  return false;
}

// A Python type whose objects each own a T, made with no arguments.
template <typename T>
class Wrapped {
 public:
  using Method = PyObject* (T::*)(PyObject* const* arguments);

  template <Method kMethod, Py_ssize_t kArguments>
  static PyMethodDef Define(const char* name) {
    const auto call =
        +[](PyObject* self, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
      if (count != kArguments)
        return PyErr_Format(PyExc_TypeError, "takes %zd arguments", kArguments);
      try {
        return (reinterpret_cast<Object*>(self)->value->*kMethod)(arguments);
      } catch (const std::bad_alloc&) {
        return PyErr_NoMemory();
      }
    };
    return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)), METH_FASTCALL,
            nullptr};
  }

  // `methods` ends with an empty one, and lasts for good.
  static int AddType(PyObject* module, const char* name, PyMethodDef* methods) {
    std::array<PyType_Slot, 4> slots = {{{Py_tp_new, reinterpret_cast<void*>(New)},
                                         {Py_tp_dealloc, reinterpret_cast<void*>(Delete)},
                                         {Py_tp_methods, methods}}};
    PyType_Spec spec = {name, sizeof(Object), 0, Py_TPFLAGS_DEFAULT, slots.data()};
    const Reference type(PyType_FromSpec(&spec));
    return type ? PyModule_AddType(module, reinterpret_cast<PyTypeObject*>(type.get())) : -1;
  }

 private:
  struct Object {
    PyObject head;
    T* value;
  };

  static PyObject* New(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
    PyObject* self = PyType_GenericAlloc(type, 0);
    if (self != nullptr) reinterpret_cast<Object*>(self)->value = new T();
    return self;
  }

  static void Delete(PyObject* self) {
    const Reference type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
    delete reinterpret_cast<Object*>(self)->value;
    PyObject_Free(self);
  }
};

}  // namespace tensorand::python
