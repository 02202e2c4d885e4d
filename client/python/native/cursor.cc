#include "client/python/native/cursor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "absl/strings/str_join.h"
#include "client/local/short_draws.h"
#include "client/python/native/plain_call.h"
#include "kernels/base/float_environment.h"
#include "kernels/builtin.h"
#include "kernels/dispatch/expansion.h"
#include "kernels/generator/this_process.h"
#include "proto/translate.h"

namespace tensorand::python {
namespace {

// A draw that may be long takes the general way, which heeds signals.
constexpr uint64_t kMostWords = uint64_t{1} << 23;
// A shorter one is over before another thread could have used the GIL.
constexpr double kLeastReleased = 1 << 14;
constexpr const char* kRecipeCapsule = "tensorand.Recipe";

// The caller's memory.
struct Out {
  TensorSpec form;
  std::byte* data = nullptr;
  Device* device = nullptr;
  void* queue = nullptr;
};

bool ReadOut(PyObject* tuple, Out& out) {
  out.data = static_cast<std::byte*>(PyLong_AsVoidPtr(PyTuple_GetItem(tuple, 0)));
  out.form.dtype = static_cast<DType>(PyLong_AsLong(PyTuple_GetItem(tuple, 2)));
  const auto gpu = static_cast<int>(PyLong_AsLong(PyTuple_GetItem(tuple, 3)));
  if (gpu >= 0) {
    out.queue = PyLong_AsVoidPtr(PyTuple_GetItem(tuple, 4));
    out.device = ThisProcess().Find({std::string(kGpuKind), gpu}, "out").value_or(nullptr);
    if (out.device == nullptr || out.device->IsCapturing(out.queue)) return false;
  }
  return ReadShape(PyTuple_GetItem(tuple, 1), out.form.shape);
}

// In values. Without replacement, even one costs a whole row of weights. It must not be empty.
double WorkOf(const TensorSpec& tensor) {
  const auto elements = static_cast<double>(ElementCount(tensor.shape));
  const auto* categorical = std::get_if<Categorical>(&tensor.distribution);
  if (categorical == nullptr || categorical->replace) return elements;
  return elements * static_cast<double>(RowLength(tensor)) /
         static_cast<double>(LastSize(tensor.shape));
}

// A state that draws with no messages on the way. It changes only under the GIL.
class Cursor {
 public:
  PyObject* Configure(PyObject* const* arguments) {
    array_type_.reset(Py_NewRef(arguments[0]));
    numpy_dtypes_.reset(Py_NewRef(arguments[1]));
    dtype_numbers_.reset(Py_NewRef(arguments[2]));
    Py_RETURN_NONE;
  }

  PyObject* Resume(PyObject* const* arguments) {
    v1::State message;
    if (!Parse(arguments[0], message)) return nullptr;
    absl::StatusOr<State> state = FromProto(message, BuiltinRegistry());
    if (!state.ok()) return Raise(state.status());
    state_ = *std::move(state);
    end_offset_ = PyLong_AsUnsignedLongLongMask(arguments[1]);
    stream_ = BuiltinRegistry().FindStream(state_.stream).value();
    Py_RETURN_NONE;
  }

  PyObject* Pause(PyObject* const* /*arguments*/) {
    stream_ = nullptr;
    Py_RETURN_NONE;
  }

  PyObject* Saved(PyObject* const* /*arguments*/) {
    v1::State message;
    ToProto(state_, message);
    return NewBytes(message.SerializeAsString());
  }

  PyObject* Seek(PyObject* const* arguments) {
    state_.seed = PyLong_AsUnsignedLongLongMask(arguments[0]);
    state_.position.offset = PyLong_AsUnsignedLongLongMask(arguments[1]);
    Py_RETURN_NONE;
  }

  PyObject* Offset(PyObject* const* /*arguments*/) {
    return PyLong_FromUnsignedLongLong(state_.position.offset);
  }

  // None means that nothing has changed, and that the general way must make or refuse the draw.
  PyObject* Draw(PyObject* const* arguments) {
    static const auto* const kDistributions = new std::vector(EveryDistribution());
    const DefaultFloatEnvironment arithmetic;
    Out out{.device = &ThisProcess().cpu()};
    const bool has_out = arguments[3] != Py_None;
    if (has_out && !ReadOut(arguments[3], out)) Py_RETURN_NONE;
    const KnownObjects known{dtype_numbers_.get(), array_type_.get(), NumpyDType(DType::kFloat64)};
    const Stream* const assumed = stream_;
    if (assumed == nullptr) Py_RETURN_NONE;
    const Distribution& distribution = kDistributions->at(PyLong_AsLong(arguments[0]));
    std::optional<TensorSpec> tensor =
        ReadPlainCall({distribution, {}, assumed->DefaultDType(distribution)}, arguments[1],
                      arguments[2], known, has_out ? &out.form : nullptr);
    if (!tensor || !ValidateShape(tensor->shape).ok()) Py_RETURN_NONE;
    const int64_t elements = ElementCount(tensor->shape);
    if (elements == 0 || (!local::IsSurelyShort(*tensor) && out.device->memory() == nullptr))
      Py_RETURN_NONE;

    // Whatever can run Python code, and so another thread, comes before the state is read.
    const Reference result(has_out ? Py_NewRef(Py_True) : NewArray(*tensor, out.data));
    if (!result) return nullptr;
    if (stream_ != assumed) Py_RETURN_NONE;
    auto recipe = std::make_unique<Recipe>(Recipe{.tensor = *std::move(tensor)});
    const absl::StatusOr<bool> drawn = Fill(*recipe, out);
    if (!drawn.ok()) return Raise(drawn.status());
    if (!*drawn) Py_RETURN_NONE;
    if (!has_out && !Attach(std::move(recipe), result.get())) return nullptr;
    return Py_NewRef(result.get());
  }

 private:
  PyObject* NumpyDType(DType dtype) const {
    return PyTuple_GetItem(numpy_dtypes_.get(), static_cast<int>(dtype));
  }

  PyObject* NewArray(const TensorSpec& tensor, std::byte*& data) const {
    constexpr uintptr_t kAlignment = 64;
    constexpr int64_t kLeastForHugePages = 4 << 20;
    const int64_t bytes = ElementCount(tensor.shape) * SizeOf(tensor.dtype);
    const Reference memory(PyByteArray_FromStringAndSize(nullptr, bytes + int64_t{kAlignment}));
    const Reference shape(PyTuple_New(std::ssize(tensor.shape)));
    if (!memory || !shape) return nullptr;
    for (Py_ssize_t i = 0; i < std::ssize(tensor.shape); ++i)
      PyTuple_SetItem(shape.get(), i, PyLong_FromLongLong(tensor.shape[i]));
    auto* start = reinterpret_cast<std::byte*>(PyByteArray_AsString(memory.get()));
    const uintptr_t skipped = -reinterpret_cast<uintptr_t>(start) % kAlignment;
    data = start + skipped;
    if (bytes >= kLeastForHugePages)
      madvise(data - reinterpret_cast<uintptr_t>(data) % getpagesize(), bytes, MADV_HUGEPAGE);
    const Reference offset(PyLong_FromSize_t(skipped));
    return PyObject_CallFunctionObjArgs(array_type_.get(), shape.get(), NumpyDType(tensor.dtype),
                                        memory.get(), offset.get(), nullptr);
  }

  static bool Attach(std::unique_ptr<Recipe> recipe, PyObject* array) {
    static PyObject* const kName = PyUnicode_InternFromString("_drawn");
    for (Operand& operand : recipe->tensor.operands) operand.values.reset();
    const Reference capsule(PyCapsule_New(recipe.release(), kRecipeCapsule, [](PyObject* self) {
      delete static_cast<Recipe*>(PyCapsule_GetPointer(self, kRecipeCapsule));
    }));
    return capsule && PyObject_SetAttr(array, kName, capsule.get()) == 0;
  }

  // `recipe` has only its tensor.
  absl::StatusOr<bool> Fill(Recipe& recipe, const Out& out) {
    const Registry& registry = BuiltinRegistry();
    const bool on_gpu = out.device->memory() != nullptr;
    absl::StatusOr<Recipe> planned = registry.Plan(state_, recipe.tensor);
    if (!planned.ok() || stream_->CostOf(*planned).WordsToAdvance() > kMostWords) return false;
    recipe = *std::move(planned);
    absl::StatusOr<Position> after = stream_->Advance(state_, recipe, {});
    absl::StatusOr<Region> region = Region::Resolve(recipe.tensor.shape, All{});
    if (!after.ok() || after->offset > end_offset_ || !region.ok()) return false;
    const std::span bytes(out.data, region->size() * SizeOf(recipe.tensor.dtype));
    const bool is_long = !on_gpu && WorkOf(recipe.tensor) >= kLeastReleased;
    absl::StatusOr<Expansion> expansion = Expansion::Create(
        registry, recipe, *std::move(region), {*out.device, *out.device, /*allow_fallback=*/false});
    if (!expansion.ok() || reinterpret_cast<uintptr_t>(out.data) % SizeOf(recipe.tensor.dtype) != 0)
      return false;
    if (!is_long && !expansion->ReadResident(0, bytes, {{}, out.queue}).ok()) return false;
    state_.position = *std::move(after);
    if (!is_long) return true;
    const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> released(PyEval_SaveThread(),
                                                                            PyEval_RestoreThread);
    TENSORAND_RETURN_IF_ERROR(expansion->Read(0, bytes));
    return true;
  }

  Reference array_type_;
  Reference numpy_dtypes_;
  Reference dtype_numbers_;
  State state_;
  uint64_t end_offset_ = 0;
  const Stream* stream_ = nullptr;  // null while paused
};

PyObject* RecipeOf(PyObject* /*module*/, PyObject* capsule) {
  const auto* recipe = static_cast<const Recipe*>(PyCapsule_GetPointer(capsule, kRecipeCapsule));
  if (recipe == nullptr) return nullptr;
  v1::Recipe message;
  ToProto(*recipe, message);
  return NewBytes(message.SerializeAsString());
}

}  // namespace

int AddCursor(PyObject* module) {
  using Type = Wrapped<Cursor>;
  static std::array methods = {
      Type::Define<&Cursor::Configure, 3>("configure"), Type::Define<&Cursor::Resume, 2>("resume"),
      Type::Define<&Cursor::Pause, 0>("pause"),         Type::Define<&Cursor::Saved, 0>("saved"),
      Type::Define<&Cursor::Seek, 2>("seek"),           Type::Define<&Cursor::Offset, 0>("offset"),
      Type::Define<&Cursor::Draw, 4>("draw"),           PyMethodDef{}};
  static std::array functions = {PyMethodDef{"recipe_of", RecipeOf, METH_O, nullptr},
                                 PyMethodDef{}};
  const std::vector<Distribution> distributions = EveryDistribution();
  const auto append = [](std::string* out, const Distribution& one) { out->append(Name(one)); };
  if (PyModule_AddStringConstant(module, "DISTRIBUTIONS",
                                 absl::StrJoin(distributions, " ", append).c_str()) != 0)
    return -1;
  if (PyModule_AddFunctions(module, functions.data()) != 0) return -1;
  return Type::AddType(module, "tensorand._kernels.Cursor", methods.data());
}

}  // namespace tensorand::python
