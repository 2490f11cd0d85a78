// Stands in for libcuda and libnvidia-ml, with GPUs whose memory is the host's.

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

#include "tests/gpu/orders.hpp"

namespace {

using fake_gpu::orders;
using fake_gpu::told;

// A GPU's handle is its bus id.
constexpr std::array kBusIds{"00000000:1B:00.0", "00000000:2B:00.0", "00000000:3B:00.0"};
constexpr size_t kTimedCopy = 16 << 20;

unsigned gpu_count() { return told("three") ? 3 : 1; }

// gpu_count() if there is no such GPU.
unsigned index_of(const char* bus_id) {
  unsigned index = 0;
  while (index < gpu_count() && ::strcasecmp(bus_id, kBusIds[index] + 4) != 0) ++index;
  return index;
}

// An order such as mode=15 makes that call return 15, for the middle GPU only.
int status_of(const char* call, const void* device) {
  return device == kBusIds[gpu_count() / 2] ? fake_gpu::number(call) : 0;
}

void* pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Large copies move nothing and take a set time, so that the slot's speed is the test's choice.
CUresult copy(void* to, const void* from, size_t bytes) {
  if (bytes >= kTimedCopy) {
    // "one-lane" is the pace of a healthy link of 2.5 GT/s x1.
    ::usleep(told("slow-slot") ? 400'000 : told("one-lane") ? 140'000 : 1'000);
  } else if (!told("unpinnable")) {
    std::memcpy(to, from, bytes);
  }
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

CUresult create_context(CUcontext* context, unsigned, CUdevice) {
  // The test's proof that a GPU that must be left alone was.
  std::ofstream(orders() + ".contexts", std::ios::app) << ::getpid() << '\n';
  if (told("crash")) std::abort();
  while (told("hang")) ::pause();
  static int token = 0;
  *context = reinterpret_cast<CUcontext>(&token);
  return CUDA_SUCCESS;
}

CUresult allocate(CUdeviceptr* address, size_t bytes) {
  // Pages that cannot be pinned are what real GPU memory is without peermem.
  const int protection = told("unpinnable") ? PROT_NONE : PROT_READ | PROT_WRITE;
  *address =
      reinterpret_cast<CUdeviceptr>(::mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return CUDA_SUCCESS;
}

CUresult allocate_host(void** memory, size_t bytes, unsigned) {
  return allocate(reinterpret_cast<CUdeviceptr*>(memory), bytes);
}
CUresult copy_in(CUdeviceptr to, const void* from, size_t bytes) { return copy(pointer(to), from, bytes); }

CUresult copy_out(void* to, CUdeviceptr from, size_t bytes) {
  const auto status = copy(to, pointer(from), bytes);
  if (told("garble")) *static_cast<unsigned char*>(to) ^= 1;
  return status;
}

CUresult find_device(CUdevice* device, const char* bus_id) {
  *device = 0;
  return index_of(bus_id) < gpu_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult attribute(int* value, CUdevice_attribute which, CUdevice) {
  *value = which == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED;
  return CUDA_SUCCESS;
}

CUresult export_range(void* handle, CUdeviceptr address, size_t bytes, CUmemRangeHandleType, uint64_t flags) {
  if ((address | bytes) % 4096 != 0) return CUDA_ERROR_INVALID_VALUE;
  if (flags != 0 && (flags != 1 || told("old-cuda"))) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<int*>(handle) = ::memfd_create(flags == 1 ? fake_gpu::kPcieMapped : "not a dma-buf", 0);
  return CUDA_SUCCESS;
}

int answer(unsigned* where, unsigned value) {
  *where = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuGetProcAddress_v2(const char* name, void** function, int, cuuint64_t,
                             CUdriverProcAddressQueryResult*) {
  const auto any = [](auto* known) { return reinterpret_cast<void*>(known); };
  const std::map<std::string, void*> functions{
      {"cuCtxCreate", any(create_context)},     {"cuMemAlloc", any(allocate)},
      {"cuMemHostAlloc", any(allocate_host)},   {"cuMemcpyHtoD", any(copy_in)},
      {"cuMemcpyDtoH", any(copy_out)},          {"cuDeviceGetByPCIBusId", any(find_device)},
      {"cuDeviceGetAttribute", any(attribute)}, {"cuMemGetHandleForAddressRange", any(export_range)}};
  *function = functions.contains(name) ? functions.at(name) : any(succeed);
  return CUDA_SUCCESS;
}

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, gpu_count()) + fake_gpu::number("count"); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const void** device) {
  if (index >= gpu_count()) return 2;
  *device = kBusIds[index];
  return status_of("handle", *device);
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, const void** device) {
  return nvmlDeviceGetHandleByIndex_v2(index_of(bus_id), device);
}
int nvmlDeviceGetPciInfo_v3(const char* device, char* info) {
  constexpr size_t kBusIdOffset = 36;
  std::memcpy(info + kBusIdOffset, device, std::strlen(device) + 1);
  return status_of("pci", device);
}
int nvmlDeviceGetUUID(const void* device, char* uuid, unsigned) {
  std::memcpy(uuid, "GPU-0", sizeof "GPU-0");
  return status_of("uuid", device);
}
int nvmlDeviceGetMigMode(const void* device, unsigned* mode, unsigned*) {
  return answer(mode, told("mig")) + status_of("mig", device);
}
int nvmlDeviceGetComputeMode(const void* device, unsigned* mode) {
  return answer(mode, told("exclusive") ? 3 : 0) + status_of("mode", device);
}
int nvmlDeviceGetComputeRunningProcesses_v3(const void* device, unsigned* count, unsigned* first_pid) {
  return answer(count, told("in-use")) + answer(first_pid, 1) + status_of("processes", device);
}
int nvmlDeviceGetMemoryInfo_v2(const void* device, uint64_t* memory) {
  constexpr size_t kUsed = 4;
  memory[kUsed] = (1U << 20) + (told("hidden-user") ? 1U << 30 : 0) + (told("kept-pages") ? 2U << 30 : 0);
  return status_of("memory", device);
}
int nvmlDeviceGetNumaNodeId(const void*, unsigned* node) {
  constexpr int kNotSupported = 3;
  return told("grace") ? answer(node, 2) : kNotSupported;
}
int nvmlDeviceGetMaxPcieLinkGeneration(const void*, unsigned* generation) {
  return answer(generation, told("gen5-x16") ? 5 : 1);
}
int nvmlDeviceGetMaxPcieLinkWidth(const void*, unsigned* lanes) {
  return answer(lanes, told("gen5-x16") ? 16 : 1);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
