// Stands in for libcuda and libnvidia-ml, with one GPU whose memory is the host's.
// The words in the file that FAKE_GPU names, or in /run/fake-gpu, make it misbehave.

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <string>

namespace {

constexpr const char* kBusId = "00000000:1B:00.0";
constexpr size_t kTimedCopy = 16 << 20;

std::string orders() {
  const char* named = std::getenv("FAKE_GPU");  // NOLINT(concurrency-mt-unsafe)
  return named != nullptr ? named : "/run/fake-gpu";
}

bool told(const char* word) {
  static const auto words = [] {
    std::ifstream file(orders());
    return std::set<std::string>(std::istream_iterator<std::string>(file), {});
  }();
  return words.contains(word);
}

void* pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Large copies move nothing and take a set time, so that the slot's speed is the test's choice.
CUresult copy(void* to, const void* from, size_t bytes) {
  if (bytes >= kTimedCopy) {
    ::usleep(told("slow-slot") ? 400'000 : 1'000);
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
  return std::string(bus_id) == "0000:1b:00.0" ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult attribute(int* value, CUdevice_attribute which, CUdevice) {
  *value = which == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED;
  return CUDA_SUCCESS;
}

CUresult export_range(void* handle, CUdeviceptr address, size_t bytes, CUmemRangeHandleType, uint64_t) {
  if ((address | bytes) % 4096 != 0) return CUDA_ERROR_INVALID_VALUE;
  *static_cast<int*>(handle) = ::memfd_create("not a dma-buf", 0);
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
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const void** device) {
  *device = kBusId;
  return index == 0 ? 0 : 2;
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, const void** device) {
  CUdevice unused = 0;
  return nvmlDeviceGetHandleByIndex_v2(find_device(&unused, bus_id), device);
}
int nvmlDeviceGetPciInfo_v3(const void*, char* info) {
  constexpr size_t kBusIdOffset = 36;
  std::memcpy(info + kBusIdOffset, kBusId, std::strlen(kBusId) + 1);
  return 0;
}
int nvmlDeviceGetUUID(const void*, char* uuid, unsigned) {
  std::memcpy(uuid, "GPU-0", sizeof "GPU-0");
  return 0;
}
int nvmlDeviceGetMigMode(const void*, unsigned* mode, unsigned*) { return answer(mode, told("mig")); }
int nvmlDeviceGetComputeMode(const void*, unsigned* mode) { return answer(mode, told("exclusive") ? 3 : 0); }
int nvmlDeviceGetComputeRunningProcesses_v3(const void*, unsigned* count, unsigned* first_pid) {
  return answer(count, told("in-use")) + answer(first_pid, 1);
}
int nvmlDeviceGetMemoryInfo_v2(const void*, uint64_t* memory) {
  constexpr size_t kUsed = 4;
  memory[kUsed] = told("hidden-user") ? 1U << 30 : 1U << 20;
  return 0;
}
int nvmlDeviceGetMaxPcieLinkGeneration(const void*, unsigned* generation) { return answer(generation, 1); }
int nvmlDeviceGetMaxPcieLinkWidth(const void*, unsigned* lanes) { return answer(lanes, 1); }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
