#include "client/python/native/gpu_dropout.h"

#include "client/python/native/plain_call.h"
#include "kernels/backends/cuda/dropout.h"
#include "kernels/base/float_environment.h"
#include "kernels/generator/this_process.h"

namespace tensorand::python {
namespace {

int ReadAddress(PyObject* number, void** address) {
  *address = PyLong_AsVoidPtr(number);
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

int ReadSizes(PyObject* tuple, Shape* sizes) { return ReadShape(tuple, *sizes) ? 1 : 0; }

int ReadDraw(PyObject* tuple, native::MaskDraw* draw) {
  return PyArg_ParseTuple(tuple, "iO&KKd", &draw->gpu, ReadAddress, &draw->queue, &draw->seed,
                          &draw->offset, &draw->p);
}

PyObject* Answer(const absl::StatusOr<bool>& drawn) {
  return drawn.ok() ? PyBool_FromLong(*drawn ? 1 : 0) : Raise(drawn.status());
}

PyObject* CanDropOn(PyObject* /*module*/, PyObject* gpu) {
  const auto ordinal = static_cast<int>(PyLong_AsLong(gpu));
  return Answer(ThisProcess().Find({std::string(kGpuKind), ordinal}, "device").ok());
}

PyObject* ApplyDropout(PyObject* /*module*/, PyObject* arguments) {
  native::MaskDraw draw;
  native::DropoutTensors tensors;
  int dtype = 0;
  if (PyArg_ParseTuple(arguments, "O&(iO&O&O&O&O&)", ReadDraw, &draw, &dtype, ReadSizes,
                       &tensors.shape, ReadSizes, &tensors.strides, ReadAddress, &tensors.in,
                       ReadAddress, &tensors.out, ReadAddress, &tensors.mask) == 0) {
    return nullptr;
  }
  tensors.dtype = static_cast<DType>(dtype);
  const DefaultFloatEnvironment arithmetic;
  return Answer(native::ApplyDropout(draw, tensors));
}

PyObject* DrawAttentionBits(PyObject* /*module*/, PyObject* arguments) {
  native::MaskDraw draw;
  native::AttentionBits bits;
  int causal = 0;
  if (PyArg_ParseTuple(arguments, "O&(KKKpO&)", ReadDraw, &draw, &bits.heads, &bits.queries,
                       &bits.keys, &causal, ReadAddress, &bits.words) == 0) {
    return nullptr;
  }
  bits.causal = causal != 0;
  const DefaultFloatEnvironment arithmetic;
  return Answer(native::DrawAttentionBits(draw, bits));
}

}  // namespace

int AddGpuDropout(PyObject* module) {
  static std::array functions = {
      PyMethodDef{"can_drop_on", CanDropOn, METH_O, nullptr},
      PyMethodDef{"apply_dropout", ApplyDropout, METH_VARARGS, nullptr},
      PyMethodDef{"draw_attention_bits", DrawAttentionBits, METH_VARARGS, nullptr}, PyMethodDef{}};
  return PyModule_AddFunctions(module, functions.data());
}

}  // namespace tensorand::python
