// Every local draw from Python: a Spec and a Generator begin a Draw, which is then run.

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <vector>

#include "absl/strings/str_replace.h"
#include "client/local/local.h"
#include "client/python/native/arguments.h"
#include "client/python/native/casters.h"
#include "client/python/native/shared_generator.h"
#include "client/python/native/torch_position.h"
#include "kernels/builtin.h"
#include "proto/translate.h"

namespace tensorand::python {
namespace {

struct Spec {
  local::Draw draw;
  std::optional<Shape> whole_strides;

  const Shape* strides() const { return whole_strides ? &*whole_strides : nullptr; }
};

using Block = std::optional<std::vector<std::tuple<int64_t, int64_t>>>;

const Distribution& Numbered(size_t number) {
  static const auto* const kAll = new std::vector(EveryDistribution());
  return kAll->at(number);
}

Selection SelectionOf(const Block& block) {
  if (!block) return All{};
  Box box;
  for (const auto& [start, stop] : *block) box.ranges.push_back({start, stop});
  return box;
}

absl::StatusOr<Spec> SpecOf(size_t distribution, const nb::dict& parameters, Shape shape,
                            uint8_t dtype, std::optional<Shape> strides, const Block& block) {
  Spec spec{{{Numbered(distribution), std::move(shape), static_cast<DType>(dtype)}},
            std::move(strides)};
  spec.draw.selection = SelectionOf(block);
  if (Read({nb::tuple(), parameters, /*has_out=*/true, nb::dict()}, spec.draw.tensor)) return spec;
  return InvalidField(Name(Numbered(distribution)), "cannot take these parameters");
}

absl::StatusOr<Spec> SpecOfRequest(v1::DrawRequest request, std::string_view stream) {
  TENSORAND_ASSIGN_OR_RETURN(const v1::DType dtype, local::DTypeOn(stream, request.tensor()));
  request.mutable_tensor()->set_dtype(dtype);
  LongCall call;
  if (!request.tensor().operands().empty()) call.Release();
  TENSORAND_ASSIGN_OR_RETURN(local::Draw draw, local::Read(request));
  return Spec{std::move(draw)};
}

// `from` is a SharedGenerator or a TorchPosition.
absl::StatusOr<BegunDraw> Begin(auto& from, const Spec& spec, Destination&& out) {
  return from.Move([&](Generator& generator, const StopToken& stop) {
    const local::Draw& draw = spec.draw;
    return generator.Begin(draw.tensor, draw.options, draw.selection, std::move(out), stop,
                           spec.strides());
  });
}

template <typename T>
absl::StatusOr<std::optional<T>> NoneIfPastLimit(absl::StatusOr<T> result) {
  if (SharedGenerator::IsPastLimit(result.status())) return std::nullopt;
  return result;
}

absl::Status RunFill(Fill& fill) {
  // A shorter one is over before another thread could have used the GIL.
  constexpr int64_t kLeastReleased = 1 << 14;
  const Expansion& expansion = fill.expansion();
  LongCall call;
  if (expansion.device().memory() == nullptr && expansion.region().size() >= kLeastReleased)
    call.Release();
  return fill.Run(call.Token());
}

// The state has moved, so an exception carries the recipe, with which nothing is lost.
nb::object Run(BegunDraw& draw) {
  const absl::Status status = RunFill(draw.fill);
  if (status.ok()) return nb::none();
  Raise(status);
  nb::python_error error;
  Sdk().attr("note_recipe")(error.value(), Written<v1::Recipe>(draw.recipe));
  error.restore();
  return {};
}

// What the SDK's methods return, and how they name dtypes.
struct Arrays {
  nb::handle type;
  nb::handle dtypes;   // a tuple of NumPy's, by number
  nb::handle numbers;  // as in Call
};

// Null, with no exception, if there is no room.
nb::object NewArray(const Arrays& arrays, const TensorSpec& tensor, Destination& out) {
  constexpr int64_t kAlignment = 64;
  constexpr int64_t kLeastForHugePages = 4 << 20;
  constexpr int64_t kMostElements = int64_t{1} << 48;
  if (!ValidateShape(tensor.shape).ok() || ElementCount(tensor.shape) > kMostElements) return {};
  const int64_t size = ElementCount(tensor.shape) * SizeOf(tensor.dtype);
  const nb::object memory = nb::steal(PyByteArray_FromStringAndSize(nullptr, size + kAlignment));
  const nb::object shape = nb::steal(PyTuple_New(std::ssize(tensor.shape)));
  nb::object array;
  if (memory.is_valid() && shape.is_valid()) {
    for (Py_ssize_t i = 0; i < std::ssize(tensor.shape); ++i)
      PyTuple_SetItem(shape.ptr(), i, PyLong_FromLongLong(tensor.shape[i]));
    auto* start = reinterpret_cast<std::byte*>(PyByteArray_AsString(memory.ptr()));
    const uintptr_t skipped = -reinterpret_cast<uintptr_t>(start) % kAlignment;
    out.bytes = {start + skipped, static_cast<size_t>(size)};
    if (size >= kLeastForHugePages)
      madvise(start - reinterpret_cast<uintptr_t>(start) % getpagesize(), size, MADV_HUGEPAGE);
    PyObject* dtype = PyTuple_GetItem(arrays.dtypes.ptr(), static_cast<int>(tensor.dtype));
    array = nb::steal(PyObject_CallFunctionObjArgs(arrays.type.ptr(), shape.ptr(), dtype,
                                                   memory.ptr(), nb::int_(skipped).ptr(), nullptr));
  }
  if (!array.is_valid()) PyErr_Clear();
  return array;
}

nb::object NoneUnlessStopped(const absl::Status& status) {
  return absl::IsCancelled(status) ? Raise(status) : nb::none();
}

// True, or None if it was refused.
nb::object BeginAndRun(auto& from, const Spec& spec, Destination&& out) {
  absl::StatusOr<BegunDraw> draw = Begin(from, spec, std::move(out));
  if (!draw.ok()) return NoneUnlessStopped(draw.status());
  return Run(*draw).is_valid() ? nb::object(nb::bool_(true)) : nb::object();
}

// These make the Spec of a method's plain arguments, and begin and run it. None means that nothing
// has changed: the SDK must read the arguments itself, or word their refusal, or lift the limit.

nb::object DrawArray(SharedGenerator& from, const Arrays& arrays, size_t distribution,
                     const nb::tuple& positional, const nb::dict& keywords) {
  static const nb::handle kName = PyUnicode_InternFromString("_recipe");
  const Distribution& chosen = Numbered(distribution);
  Spec spec{{{chosen, {}, from.stream().DefaultDType(chosen)}}};
  const Call call{positional, keywords, /*has_out=*/false, arrays.numbers, arrays.type};
  if (!Read(call, spec.draw.tensor)) return nb::none();
  nb::object array = NewArray(arrays, spec.draw.tensor, spec.draw.out);
  if (!array.is_valid()) return nb::none();
  absl::StatusOr<BegunDraw> draw = Begin(from, spec, std::move(spec.draw.out));
  if (!draw.ok()) return NoneUnlessStopped(draw.status());
  if (!Run(*draw).is_valid()) return {};
  for (Operand& operand : draw->recipe.tensor.operands) operand.values.reset();
  nb::setattr(array, kName, nb::cast(std::move(draw->recipe)));
  return array;
}

nb::object DrawInto(SharedGenerator& from, const Arrays& arrays, size_t distribution,
                    const nb::tuple& positional, const nb::dict& keywords, Memory memory,
                    Shape shape, uint8_t dtype) {
  Spec spec{{{Numbered(distribution), std::move(shape), static_cast<DType>(dtype)}}};
  const Call call{positional, keywords, /*has_out=*/true, arrays.numbers, arrays.type};
  if (!Read(call, spec.draw.tensor) || !Read(std::move(memory), spec.draw.out).ok())
    return nb::none();
  return BeginAndRun(from, spec, std::move(spec.draw.out));
}

absl::StatusOr<BegunDraw> BeginRecipe(const Recipe& recipe, Memory memory, const Block& block) {
  Destination out;
  TENSORAND_RETURN_IF_ERROR(Read(std::move(memory), out));
  TENSORAND_ASSIGN_OR_RETURN(Fill fill,
                             Fill::Create(recipe, SelectionOf(block), out, LongCall().Token()));
  return BegunDraw{recipe, std::move(fill)};
}

absl::StatusOr<BegunDraw> BeginExpansion(const v1::ExpandRequest& request, Memory memory) {
  Destination out;
  TENSORAND_RETURN_IF_ERROR(Read(std::move(memory), out));
  const std::string device = out.device != nullptr ? out.device->info().name.ToString() : "";
  LongCall call;
  if (!request.recipe().tensor().operands().empty()) call.Release();
  return local::Begin(request, {out.bytes, device, out.queue}, call.Token());
}

nb::bytes Bytes(const std::string& data) { return nb::bytes(data.data(), data.size()); }

nb::bytes WithoutPosition(const Recipe& recipe) {
  v1::Recipe rest;
  ToProto(Recipe{{recipe.start.stream}, recipe.tensor, recipe.arithmetic, recipe.op_seeded}, rest);
  return Bytes(rest.SerializeAsString());
}

void AddValues(nb::module_& module) {
  nb::dict numbers;
  for (const Distribution& one : EveryDistribution())
    numbers[absl::StrReplaceAll(Name(one), {{"-", "_"}}).c_str()] = one.index();
  module.attr("DISTRIBUTIONS") = numbers;

  nb::class_<Arrays>(module, "Arrays")
      .def(nb::init<nb::handle, nb::handle, nb::handle>(), nb::keep_alive<1, 2>(),
           nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>());
  nb::class_<Spec>(module, "Spec")
      .def_static("of", SpecOf, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none())
      .def_static("of_request", SpecOfRequest)
      .def("set_op_seed", [](Spec& self, int64_t seed) { self.draw.options.op_seed = seed; });
  nb::class_<Recipe>(module, "Recipe")
      .def_prop_ro("seed", [](const Recipe& self) { return self.start.seed; })
      .def_prop_ro("offset", [](const Recipe& self) { return self.start.position.offset; })
      .def_prop_ro("engine", [](const Recipe& self) { return Bytes(self.start.position.engine); })
      .def("without_position", WithoutPosition)
      .def("to_proto", Written<v1::Recipe, Recipe>)
      .def("tensor", [](const Recipe& self) { return Written<v1::TensorSpec>(self.tensor); })
      .def("flattened",
           [](Recipe flat) {
             flat.tensor.shape = {ElementCount(flat.tensor.shape)};
             return flat;
           })
      .def("begin", BeginRecipe, nb::arg(), nb::arg().none());
  nb::class_<BegunDraw>(module, "Draw")
      .def_ro("recipe", &BegunDraw::recipe, nb::rv_policy::copy)
      .def_prop_ro("info", local::InfoOf)
      .def("run", Run);
  module.def("begin_expansion", BeginExpansion);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr)
TorchEngine& EngineAt(uintptr_t address) { return *reinterpret_cast<TorchEngine*>(address); }

template <typename Self>
nb::class_<Self> WithDraws(nb::module_& module, const char* name) {
  return nb::class_<Self>(module, name)
      .def("reserve",
           [](Self& self, const Spec& spec) {
             return NoneIfPastLimit(self.Move([&](Generator& generator, const StopToken& stop) {
               return generator.Reserve(spec.draw.tensor, spec.draw.options, stop, spec.strides());
             }));
           })
      .def("begin",
           [](Self& self, const Spec& spec,
              Memory memory) -> absl::StatusOr<std::optional<BegunDraw>> {
             Destination out = spec.draw.out;
             TENSORAND_RETURN_IF_ERROR(Read(std::move(memory), out));
             return NoneIfPastLimit(Begin(self, spec, std::move(out)));
           });
}

void AddTorchPosition(nb::module_& module) {
  module.def("read_count", [](uintptr_t engine) { return ReadCount(EngineAt(engine)); });
  module.def("is_count_safe", [](uintptr_t engine) { return IsCountSafe(EngineAt(engine)); });
  module.def("write_count",
             [](uintptr_t engine, uint64_t count) { return WriteCount(EngineAt(engine), count); });
  WithDraws<TorchPosition>(module, "TorchPosition")
      .def("fill",
           [](TorchPosition& self, const Spec& spec, size_t size, uintptr_t address) {
             // NOLINTNEXTLINE(performance-no-int-to-ptr)
             return BeginAndRun(self, spec, {{reinterpret_cast<std::byte*>(address), size}});
           })
      .def("state", [](const TorchPosition& self) -> absl::StatusOr<v1::State> {
        TENSORAND_ASSIGN_OR_RETURN(const State state, self.Read());
        return Written<v1::State>(state);
      });
}

}  // namespace

void AddGenerator(nb::module_& module) {
  AddValues(module);
  AddTorchPosition(module);
  using Self = SharedGenerator;
  WithDraws<Self>(module, "Generator")
      .def("__init__", [](Self* self) { std::construct_at(self, State{})->limit.reset(); })
      .def_rw("limit", &Self::limit, nb::arg().none())
      .def_prop_ro("wanted", &Self::wanted)
      .def_prop_ro("offset", [](const Self& self) { return self.state().position.offset; })
      .def("state", [](const Self& self) { return Written<v1::State>(self.state()); })
      .def("set_state",
           [](Self& self, const v1::State& message) -> absl::Status {
             TENSORAND_ASSIGN_OR_RETURN(State state, FromProto(message, BuiltinRegistry()));
             return self.Set(std::move(state));
           })
      .def("after_fork", &Self::AfterFork)
      .def("at",
           [](const Self& self, uint64_t seed, uint64_t offset, const nb::bytes& engine) {
             return Self({self.state().stream, seed, {offset, {engine.c_str(), engine.size()}}});
           })
      .def("kept_in",
           [](const Self& self, uintptr_t engine, uint64_t offsets_per_step) {
             return TorchPosition(self.state().stream, EngineAt(engine), offsets_per_step);
           })
      .def("draw_array", DrawArray)
      .def("draw_into", DrawInto);
}

}  // namespace tensorand::python
