// Adds every OpenCL device that can give the CPU's bits, as opencl:0, opencl:1 and so on. It uses
// nothing of Tensorand but the plug-in header. Failures are exceptions up to the two C functions.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <deque>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/backends/plugin/opencl/program.h"
#include "kernels/backends/plugin/tensorand_plugin.h"

namespace tensorand::opencl {
namespace {

void Check(cl_int code, const std::string& step) {
  if (code == CL_SUCCESS) return;
  throw std::runtime_error("OpenCL error " + std::to_string(code) + " when " + step);
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

// Calls one of OpenCL's functions that return a handle and put their error code last.
template <typename Handle, typename Function, typename... Arguments>
Owned<Handle> Create(const char* step, cl_int (*release)(Handle), Function create,
                     Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Owned<Handle> handle(create(arguments..., &code), release);
  Check(code, step);
  return handle;
}

template <typename T>
T Property(cl_device_id id, cl_device_info name) {
  T value{};
  Check(clGetDeviceInfo(id, name, sizeof value, &value, nullptr), "describing a device");
  return value;
}

bool CanGiveTheSameBits(cl_device_id id) {
  return Property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_TRUE &&
         Property<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) == CL_TRUE &&
         (Property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) != 0;
}

// A platform without devices, like a machine without platforms, answers with an error.
std::vector<cl_device_id> UsableDevices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_platform_id> platforms(count);
  Check(clGetPlatformIDs(count, platforms.data(), nullptr), "listing platforms");
  std::vector<cl_device_id> usable;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> ids(count);
    Check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr),
          "listing devices");
    for (cl_device_id id : ids) {
      if (CanGiveTheSameBits(id)) usable.push_back(id);
    }
  }
  return usable;
}

class Worker {
 public:
  explicit Worker(cl_device_id id)
      : name_(Property<std::array<char, 1024>>(id, CL_DEVICE_NAME).data()),
        memory_bytes_(static_cast<int64_t>(Property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE))),
        context_(Create("making a context", clReleaseContext, clCreateContext, nullptr, 1, &id,
                        nullptr, nullptr)),
        queue_(Create("making a queue", clReleaseCommandQueue, clCreateCommandQueue, context_.get(),
                      id, 0)),
        kernel_(Compile()),
        starts_(Allocate(CL_MEM_READ_ONLY, kMostScalars * sizeof(cl_ulong))),
        scalars_(Allocate(CL_MEM_WRITE_ONLY, kMostScalars * sizeof(cl_float))) {}

  TensorandDevice Describe() const { return {name_.c_str(), memory_bytes_}; }

  void Fill(const TensorandUniform& uniform, const TensorandRuns& runs, void* out) {
    const size_t scalar_size = uniform.scalar_type == TENSORAND_FLOAT32 ? 4 : 2;
    const size_t group = 16 / scalar_size * uniform.key_count;
    const size_t slots = (runs.length + 2 * (group - 1)) / group;
    SetArguments(starts_.get(), static_cast<cl_uint>(runs.count), static_cast<cl_uint>(runs.length),
                 static_cast<cl_uint>(slots), uniform.scalar_type, uniform.key_count, uniform.key,
                 uniform.offset, static_cast<float>(uniform.unit),
                 static_cast<float>(uniform.width), static_cast<float>(uniform.low),
                 static_cast<float>(uniform.least), static_cast<float>(uniform.greatest),
                 scalars_.get());
    Check(clEnqueueWriteBuffer(queue_.get(), starts_.get(), CL_TRUE, 0,
                               runs.count * sizeof(cl_ulong), runs.starts, 0, nullptr, nullptr),
          "sending the runs");
    const size_t items = (runs.count * slots + kGroupItems - 1) / kGroupItems * kGroupItems;
    Check(clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), 1, nullptr, &items, &kGroupItems, 0,
                                 nullptr, nullptr),
          "starting the kernel");
    Check(clEnqueueReadBuffer(queue_.get(), scalars_.get(), CL_TRUE, 0,
                              runs.count * runs.length * scalar_size, out, 0, nullptr, nullptr),
          "reading the result");
  }

 private:
  static constexpr size_t kMostScalars = size_t{1} << 21;
  // Fixed, because some drivers compile again for each size.
  static constexpr size_t kGroupItems = 64;

  Owned<cl_kernel> Compile() const {
    const char* source = kProgram;
    const auto program = Create("reading the program", clReleaseProgram, clCreateProgramWithSource,
                                context_.get(), 1, &source, nullptr);
    const std::string options = "-cl-std=CL1.2 -DFLOAT16=" + std::to_string(TENSORAND_FLOAT16) +
                                " -DFLOAT32=" + std::to_string(TENSORAND_FLOAT32);
    Check(clBuildProgram(program.get(), 0, nullptr, options.c_str(), nullptr, nullptr),
          "compiling for " + name_);
    return Create("making the kernel", clReleaseKernel, clCreateKernel, program.get(), "Uniform");
  }

  Owned<cl_mem> Allocate(cl_mem_flags flags, size_t bytes) const {
    return Create("allocating", clReleaseMemObject, clCreateBuffer, context_.get(), flags, bytes,
                  nullptr);
  }

  template <typename... Arguments>
  void SetArguments(const Arguments&... arguments) {
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    (Check(clSetKernelArg(kernel_.get(), index++, sizeof(Arguments),
                          static_cast<const void*>(&arguments)),
           "passing arguments"),
     ...);
  }

  std::string name_;
  int64_t memory_bytes_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> kernel_;
  Owned<cl_mem> starts_;
  Owned<cl_mem> scalars_;
};

struct Plugin {
  std::deque<Worker> workers;
  std::vector<TensorandDevice> devices;
  TensorandPlugin description{};
};

// Never destroyed: at exit the driver may already be gone.
Plugin& ThePlugin() {
  static auto* const kPlugin = new Plugin();
  return *kPlugin;
}

template <typename Work>
int Reporting(TensorandError* error, const Work& work) {
  try {
    work();
    return 0;
  } catch (const std::exception& failure) {
    std::snprintf(error->message, sizeof error->message, "%s", failure.what());
    return 1;
  }
}

int FillUniform(uint32_t device, const TensorandUniform* uniform, const TensorandRuns* runs,
                void* out, TensorandError* error) {
  return Reporting(error, [&] { ThePlugin().workers[device].Fill(*uniform, *runs, out); });
}

void Open(Plugin& plugin) {
  if (plugin.description.kind != nullptr) return;
  plugin = {};
  for (cl_device_id id : UsableDevices()) {
    plugin.devices.push_back(plugin.workers.emplace_back(id).Describe());
  }
  if (plugin.devices.empty()) {
    throw std::runtime_error("no OpenCL device with a compiler and subnormal floats");
  }
  plugin.description = {
      .version = TENSORAND_PLUGIN_VERSION,
      .kind = "opencl",
      .devices = plugin.devices.data(),
      .device_count = static_cast<uint32_t>(plugin.devices.size()),
      .uniform_scalar_types = TENSORAND_FLOAT16 | TENSORAND_BFLOAT16 | TENSORAND_FLOAT32,
      .fill_uniform = FillUniform,
  };
}

}  // namespace
}  // namespace tensorand::opencl

const TensorandPlugin* tensorand_plugin_open(TensorandError* error) {
  namespace opencl = tensorand::opencl;
  opencl::Plugin& plugin = opencl::ThePlugin();
  return opencl::Reporting(error, [&] { opencl::Open(plugin); }) == 0 ? &plugin.description
                                                                      : nullptr;
}
