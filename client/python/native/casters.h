// Messages cross as protobuf's own Python objects, and a status becomes the SDK's exception.
//
// That exception is set and never thrown: nanobind's backend has the system's C++ runtime, and this
// library a copy of its own.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "client/python/native/module.h"
#include "google/protobuf/message_lite.h"

namespace tensorand::python {

// Returns the null object by which a bound function raises. A signal handler's exception stays.
inline nb::object Raise(const absl::Status& status) {
  if (PyErr_Occurred() == nullptr) {
    const std::string text(status.message());
    const nb::object never = nb::steal(PyObject_CallMethod(
        Sdk().ptr(), "raise_status", "sN", absl::StatusCodeToString(status.code()).c_str(),
        PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")));
  }
  return {};
}

}  // namespace tensorand::python

// NOLINTBEGIN(readability-identifier-naming): nanobind's names
namespace nanobind::detail {

template <>
struct type_caster<absl::Status> {
  NB_TYPE_CASTER(absl::Status, const_name("None"))

  static handle from_cpp(const Value& status, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return (status.ok() ? none() : tensorand::python::Raise(status)).release();
  }
};

template <typename T>
struct type_caster<absl::StatusOr<T>> {
  NB_TYPE_CASTER(absl::StatusOr<T>, make_caster<T>::Name)

  static handle from_cpp(Value&& result, rv_policy /*policy*/, cleanup_list* cleanup) {
    if (!result.ok()) return tensorand::python::Raise(result.status()).release();
    return make_caster<T>::from_cpp(*std::move(result), rv_policy::move, cleanup);
  }
};

template <typename Message>
struct type_caster<Message,
                   enable_if_t<std::derived_from<Message, google::protobuf::MessageLite>>> {
  NB_TYPE_CASTER(Message, const_name("Message"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object data = steal(PyObject_CallMethod(source.ptr(), "SerializeToString", nullptr));
    char* start = nullptr;
    Py_ssize_t size = 0;
    if (!data.is_valid() || PyBytes_AsStringAndSize(data.ptr(), &start, &size) != 0) {
      PyErr_Clear();
      return false;
    }
    return value.ParseFromString(std::string_view(start, size));
  }

  static handle from_cpp(const Value& message, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    const std::string data = message.SerializeAsString();
    const std::string name(message.GetTypeName());
    return PyObject_CallMethod(tensorand::python::Sdk().ptr(), "parse", "sN", name.c_str(),
                               PyBytes_FromStringAndSize(data.data(), std::ssize(data)));
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
