// client/local/local.h for ctypes; tensorand/_native.py is the other side. Messages cross
// serialised. A function returns a canonical code, and leaves its result or the error's message in
// `reply`, which the caller frees. It is called with the GIL, and releases it.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>

#include "client/local/local.h"
#include "client/python/native/python.h"
#include "kernels/base/errors.h"
#include "kernels/builtin.h"
#include "kernels/resident/cuda_ipc.h"
#include "proto/examples.h"
#include "proto/translate.h"

namespace tensorand::python {

struct Bytes {
  char* data;
  size_t size;
};

struct Memory {
  std::byte* data;
  size_t size;
  const char* device;
  void* cuda_stream;
};

struct Mapping {
  MappedMemory* owner;
  std::byte* data;
  int ordinal;
};

namespace {

void Put(std::string_view text, Bytes* out) {
  *out = {new char[text.size()], text.size()};
  std::ranges::copy(text, out->data);
}

template <typename Message>
absl::Status Put(const absl::StatusOr<Message>& message, Bytes* out) {
  if (message.ok()) Put(std::string_view(message->SerializeAsString()), out);
  return message.status();
}

template <typename Message>
absl::StatusOr<Message> Read(Bytes bytes) {
  Message message;
  if (message.ParseFromString(std::string_view(bytes.data, bytes.size))) return message;
  return InvalidField("request", "is not a ", message.GetTypeName(), " below 2 GiB");
}

// Releases the GIL for as long as it lives, but for a moment now and then to run signal handlers.
class Released {
 public:
  Released() = default;
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() { PyEval_RestoreThread(thread_); }

  // Stops the work once a handler has raised an exception, which ctypes then passes on.
  StopToken Token() {
    return StopToken([this] {
      if (std::this_thread::get_id() == caller_ && !raised_ && Clock::now() > next_look_) {
        PyEval_RestoreThread(thread_);
        raised_ = PyErr_CheckSignals() != 0;
        thread_ = PyEval_SaveThread();
        next_look_ = Clock::now() + kBetweenLooks;
      }
      return raised_ ? absl::CancelledError() : absl::OkStatus();
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenLooks{100};

  PyThreadState* thread_ = PyEval_SaveThread();
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_look_ = Clock::now() + kBetweenLooks;
  std::atomic<bool> raised_ = false;
};

// No exception may cross into Python.
template <typename Message, typename Body>
int Answer(Bytes request, Bytes* reply, const Body& body) {
  Released gil;
  absl::Status status;
  try {
    absl::StatusOr<Message> message = Read<Message>(request);
    if (!message.ok()) {
      status = message.status();
    } else if constexpr (std::is_invocable_v<Body, Message&>) {
      status = body(*message);
    } else {
      status = body(*message, gil.Token());
    }
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("this process is out of memory");
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (!status.ok() && !absl::IsCancelled(status)) Put(status.message(), reply);
  return status.raw_code();
}

local::Buffer AsBuffer(const Memory& memory) {
  return {{memory.data, memory.size}, memory.device, memory.cuda_stream};
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): ctypes finds these by name.
extern "C" {

void TensorandPythonFree(Bytes bytes) { delete[] bytes.data; }

int TensorandPythonApplyExamples(Bytes request, Bytes* reply) {
  return Answer<v1::DrawRequest>(request, reply, [&](v1::DrawRequest& draw) -> absl::Status {
    TENSORAND_RETURN_IF_ERROR(ApplyExamples(draw).status());
    draw.clear_like();
    return Put<v1::DrawRequest>(std::move(draw), reply);
  });
}

// The info's recipe has only a tensor, with the digests of its operands.
int TensorandPythonMeasure(Bytes request, Bytes* reply) {
  return Answer<v1::DrawRequest>(request, reply, [&](const auto& draw, const StopToken& stop) {
    v1::TensorSpec pinned;
    absl::StatusOr<v1::TensorInfo> info =
        local::Measure(draw.tensor(), draw.delivery(), &pinned, stop);
    if (info.ok()) *info->mutable_recipe()->mutable_tensor() = std::move(pinned);
    return Put(info, reply);
  });
}

int TensorandPythonCutOperands(Bytes request, Bytes* reply) {
  return Answer<v1::DrawRequest>(request, reply, [&](const auto& draw, const StopToken& stop) {
    return Put(local::CutOperands(draw.tensor(), draw.delivery().selection(), stop), reply);
  });
}

// The info's device is the delivery's `run_on`.
int TensorandPythonCheckBuffer(Bytes measured, Memory out, Bytes* reply) {
  return Answer<v1::TensorInfo>(measured, reply, [&](const v1::TensorInfo& info) {
    v1::Delivery delivery;
    delivery.set_run_on(info.device());
    return local::CheckBuffer(info, delivery, AsBuffer(out));
  });
}

int TensorandPythonSeeded(Bytes seed, Bytes* reply) {
  return Answer<v1::OwnSeed>(
      seed, reply, [&](const v1::OwnSeed& own) { return Put(local::Seeded(own), reply); });
}

int TensorandPythonFork(Bytes parent, Bytes label, Bytes* reply) {
  return Answer<v1::State>(parent, reply, [&](const v1::State& state) {
    return Put(local::Fork(state, {label.data, label.size}), reply);
  });
}

int TensorandPythonCheckState(Bytes state, Bytes* reply) {
  return Answer<v1::State>(state, reply, [&](const v1::State& message) -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(const State read, FromProto(message, BuiltinRegistry()));
    v1::State written;
    ToProto(read, written);
    return Put<v1::State>(std::move(written), reply);
  });
}

int TensorandPythonPlan(Bytes request, Bytes* reply) {
  return Answer<v1::ReserveRequest>(request, reply, [&](const auto& draw, const StopToken& stop) {
    return Put(local::Plan(draw.tensor(), draw.source(), stop), reply);
  });
}

int TensorandPythonReserve(Bytes request, Bytes state, Bytes* state_after, Bytes* reply) {
  return Answer<v1::ReserveRequest>(
      request, reply, [&](const auto& draw, const StopToken& stop) -> absl::Status {
        TENSORAND_ASSIGN_OR_RETURN(v1::State moved, Read<v1::State>(state));
        TENSORAND_RETURN_IF_ERROR(
            Put(local::Reserve(moved, draw.tensor(), draw.source(), stop), reply));
        return Put<v1::State>(std::move(moved), state_after);
      });
}

int TensorandPythonExpand(Bytes request, Memory out, Bytes* reply) {
  return Answer<v1::ExpandRequest>(request, reply,
                                   [&](const v1::ExpandRequest& expand, const StopToken& stop) {
                                     return Put(local::Expand(expand, AsBuffer(out), stop), reply);
                                   });
}

int TensorandPythonDecodeFrameworkState(Bytes state, Bytes* reply) {
  return Answer<v1::FrameworkState>(state, reply, [&](const v1::FrameworkState& read) {
    return Put(local::DecodeFrameworkState(read), reply);
  });
}

int TensorandPythonEncodeFrameworkState(Bytes state, Bytes* reply) {
  return Answer<v1::State>(state, reply, [&](const v1::State& read) {
    return Put(local::EncodeFrameworkState(read), reply);
  });
}

int TensorandPythonMap(Bytes exported, Mapping* mapping, Bytes* reply) {
  return Answer<v1::ExportHeldResponse>(exported, reply, [&](const auto& ticket) -> absl::Status {
    TENSORAND_ASSIGN_OR_RETURN(MappedMemory mapped,
                               MapGpuMemory({ticket.cuda_ipc_handle(), ticket.pci_bus_id()}));
    auto* owner = new MappedMemory(std::move(mapped));
    *mapping = {owner, owner->data.get(), owner->ordinal};
    return absl::OkStatus();
  });
}

void TensorandPythonUnmap(Mapping mapping) { delete mapping.owner; }

}  // extern "C"
// NOLINTEND(misc-use-internal-linkage)

}  // namespace tensorand::python
