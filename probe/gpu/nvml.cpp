#include "probe/gpu/nvml.hpp"

#include <dlfcn.h>

#include <span>

#include "probe/base/text.hpp"
#include "probe/gpu/kernel_view.hpp"
#include "probe/hardware/gpu_affinity.hpp"

namespace fabricprobe {
namespace {

// The CUDA Toolkit's header for NVML is a package of its own, so the little that is needed is declared here.
using NvmlDevice = struct OpaqueNvmlDevice*;
struct NvmlPci {
  std::array<char, 16> legacy_bus_id;
  std::array<unsigned, 5> numbers;
  std::array<char, 32> bus_id;
};
struct NvmlProcess {
  unsigned pid;
  uint64_t memory;
  std::array<unsigned, 2> instances;
};
struct NvmlMemory {
  unsigned version = sizeof(NvmlMemory) | 2U << 24;
  uint64_t total = 0;
  uint64_t reserved = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};
constexpr int kNvmlInvalidArgument = 2;
constexpr int kNvmlNotSupported = 3;
constexpr int kNvmlNoPermission = 4;
constexpr int kNvmlNotFound = 6;
constexpr int kNvmlInsufficientSize = 7;
constexpr int kNvmlMissingFunction = 13;
constexpr int kNvmlGpuIsLost = 15;
constexpr int kNvmlResetRequired = 16;
constexpr int kNvmlBlockedByCgroup = 17;
// Less than any CUDA context takes.
constexpr uint64_t kIdleGpuBytes = 96 * kMiB;

// The GPU, or its driver, does not have what was asked for.
bool is_lacking(int status) { return status == kNvmlNotSupported || status == kNvmlMissingFunction; }

// No error shows that a GPU is in use, so none is gpu_busy.
std::unexpected<Problem> nvml_problem(int status, std::string_view gpu, std::string_view what) {
  switch (status) {
    case kNvmlGpuIsLost:
      return problem(Reason::gpu_driver, "{} has fallen off the bus; see dmesg for its Xid", gpu);
    case kNvmlResetRequired:
      return problem(Reason::gpu_driver, "{} needs a reset; see dmesg for its Xid", gpu);
    case kNvmlNoPermission:
    case kNvmlBlockedByCgroup:
      return problem(Reason::gpu_unsupported, "this user may not read the {} of {}", what, gpu);
    case kNvmlNotSupported:
    case kNvmlMissingFunction:
      return problem(Reason::gpu_unsupported, "the driver does not tell the {} of {}", what, gpu);
    default:
      return problem(Reason::gpu_driver, "NVML cannot read the {} of {} (error {}); see dmesg", what, gpu,
                     status);
  }
}

struct NvmlGpu {
  NvmlDevice device = nullptr;
  std::string bus_id;

  std::unexpected<Problem> failure(int status, std::string_view what) const {
    return nvml_problem(status, "GPU " + bus_id, what);
  }
};

class Nvml {
 public:
  static Attempt<Nvml> load() {
    const Nvml nvml(::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL));
    if (nvml.library_ == nullptr) {
      return problem(Reason::gpu_unsupported,
                     "libnvidia-ml.so.1 is not there: install the NVIDIA driver; a container needs its "
                     "compute and utility capabilities");
    }
    if (const int status = nvml.call("nvmlInit_v2"); status != 0) {
      return problem(Reason::gpu_unsupported,
                     "NVML does not start (error {}): see whether nvidia-smi works for this user", status);
    }
    return nvml;
  }

  template <typename... Args>
  int call(const char* name, Args... arguments) const {
    auto* function = reinterpret_cast<int (*)(Args...)>(::dlsym(library_, name));
    return function == nullptr ? kNvmlMissingFunction : function(arguments...);
  }

  std::optional<unsigned> number(const char* name, NvmlDevice device) const {
    unsigned value = 0;
    return call(name, device, &value) == 0 ? std::optional(value) : std::nullopt;
  }

  Attempt<NvmlGpu> find(const std::string& name) const {
    NvmlDevice device = nullptr;
    const auto index = name.starts_with("GPU") ? parse_number<unsigned>(name.substr(3)) : std::nullopt;
    int status = index ? call("nvmlDeviceGetHandleByIndex_v2", *index, &device)
                       : call("nvmlDeviceGetHandleByPciBusId_v2", name.c_str(), &device);
    const auto label = index ? name : "GPU " + name;
    if (status == kNvmlInvalidArgument || status == kNvmlNotFound)
      return problem(Reason::gpu_unsupported, "the driver has no {}", label);
    NvmlPci pci{};
    if (status == 0) status = call("nvmlDeviceGetPciInfo_v3", device, &pci);
    if (status != 0) return nvml_problem(status, label, "state");
    return NvmlGpu{device, parse_gpu(pci.bus_id.data()).value_or(name)};
  }

 private:
  explicit Nvml(void* library) : library_(library) {}

  void* library_;
};

Attempt<void> check_modes(const Nvml& nvml, const NvmlGpu& gpu) {
  unsigned mig = 0;
  unsigned pending = 0;
  int status = nvml.call("nvmlDeviceGetMigMode", gpu.device, &mig, &pending);
  if (status != 0 && !is_lacking(status)) return gpu.failure(status, "MIG mode");
  if (status == 0 && mig != 0) return problem(Reason::gpu_busy, "GPU {} is in MIG mode", gpu.bus_id);

  unsigned mode = 0;
  status = nvml.call("nvmlDeviceGetComputeMode", gpu.device, &mode);
  if (status != 0) return gpu.failure(status, "compute mode");
  // In an exclusive mode, even a brief context could lock out a job that is just starting.
  if (mode != 0) return problem(Reason::gpu_busy, "GPU {} is not in the default compute mode", gpu.bus_id);
  return {};
}

// Inside a container, NVML lists no process of any other, so only their memory gives them away.
Attempt<void> check_hidden_users(const Nvml& nvml, const NvmlGpu& gpu) {
  NvmlMemory memory;
  const int status = nvml.call("nvmlDeviceGetMemoryInfo_v2", gpu.device, &memory);
  if (is_lacking(status)) return {};  // as on GB10, which has no memory of its own
  if (status != 0) return gpu.failure(status, "memory use");

  // On Grace the GPU's memory is a NUMA node, where the kernel keeps pages after their process has ended.
  const auto node = nvml.number("nvmlDeviceGetNumaNodeId", gpu.device);
  if (node && sees_every_process()) return {};
  if (memory.used <= kIdleGpuBytes + (node ? cached_bytes_on(*node) : 0)) return {};
  return problem(
      Reason::gpu_busy, "GPU {} is in use by a process that cannot be seen from here{}", gpu.bus_id,
      node ? ", or keeps the pages of one that ended; run in the host's PID namespace to tell which" : "");
}

Attempt<void> check_users(const Nvml& nvml, const NvmlGpu& gpu) {
  std::array<NvmlProcess, 64> processes{};
  auto count = static_cast<unsigned>(processes.size());
  const int status =
      nvml.call("nvmlDeviceGetComputeRunningProcesses_v3", gpu.device, &count, processes.data());
  const bool crowded = status == kNvmlInsufficientSize;
  if (status != 0 && !crowded) return gpu.failure(status, "processes");
  // The two ends of a loopback, or of transfers that run together, are helpers of one exporter.
  if (crowded ||
      !std::ranges::all_of(std::span(processes).first(count), is_sibling_process, &NvmlProcess::pid))
    return problem(Reason::gpu_busy, "GPU {} is in use", gpu.bus_id);
  return count == 0 ? check_hidden_users(nvml, gpu) : Attempt<void>();
}

ListedGpu list_gpu(const Nvml& nvml, unsigned index) {
  const auto name = fmt::format("GPU{}", index);
  const auto gpu = nvml.find(name);
  if (!gpu)
    return {name, gpu.error().reason == Reason::gpu_driver ? std::optional(gpu.error()) : std::nullopt};
  // A handle and a bus id do not show that the GPU still answers.
  NvmlMemory memory;
  const int status = nvml.call("nvmlDeviceGetMemoryInfo_v2", gpu->device, &memory);
  if (status != kNvmlGpuIsLost && status != kNvmlResetRequired) return {gpu->bus_id};
  return {gpu->bus_id, gpu->failure(status, "memory use").error()};
}

std::optional<PcieLink> slot_of(const Nvml& nvml, NvmlDevice device) {
  constexpr std::array kGigatransfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  const auto generation = nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", device).value_or(0);
  const auto lanes = nvml.number("nvmlDeviceGetMaxPcieLinkWidth", device).value_or(0);
  if (generation < 1 || generation > kGigatransfers.size() || lanes < 1 || lanes > 16) return std::nullopt;
  return PcieLink{kGigatransfers[generation - 1], static_cast<int>(lanes)};
}

}  // namespace

Attempt<std::vector<ListedGpu>> list_gpus() {
  const auto nvml = Nvml::load();
  if (!nvml) return pass_on(nvml);
  unsigned count = 0;
  if (const int status = nvml->call("nvmlDeviceGetCount_v2", &count); status != 0)
    return problem(Reason::gpu_driver, "NVML cannot count the GPUs (error {}); see dmesg", status);
  std::vector<ListedGpu> gpus;
  gpus.reserve(count);
  for (unsigned index = 0; index < count; ++index) gpus.push_back(list_gpu(*nvml, index));
  return gpus;
}

Attempt<FreeGpu> find_free_gpu(const std::string& name) {
  const auto nvml = Nvml::load();
  if (!nvml) return pass_on(nvml);
  const auto gpu = nvml->find(name);
  if (!gpu) return pass_on(gpu);
  std::array<char, 96> uuid{};
  const int status =
      nvml->call("nvmlDeviceGetUUID", gpu->device, uuid.data(), static_cast<unsigned>(uuid.size()));
  if (status != 0) return gpu->failure(status, "UUID");
  return check_modes(*nvml, *gpu).and_then([&] { return check_users(*nvml, *gpu); }).transform([&] {
    return FreeGpu{gpu->bus_id, uuid.data(), slot_of(*nvml, gpu->device)};
  });
}

}  // namespace fabricprobe
