#include "probe/gpu/nvml.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <span>

#include "probe/base/text.hpp"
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
constexpr int kNvmlMissingFunction = 13;
// Less than any CUDA context takes.
constexpr uint64_t kIdleGpuBytes = 96 * kMiB;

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

  NvmlDevice find(const std::string& name) const {
    NvmlDevice device = nullptr;
    const auto index = name.starts_with("GPU") ? parse_number<unsigned>(name.substr(3)) : std::nullopt;
    const int status = index ? call("nvmlDeviceGetHandleByIndex_v2", *index, &device)
                             : call("nvmlDeviceGetHandleByPciBusId_v2", name.c_str(), &device);
    return status == 0 ? device : nullptr;
  }

  std::string bus_id(NvmlDevice device) const {
    NvmlPci pci{};
    call("nvmlDeviceGetPciInfo_v3", device, &pci);
    return parse_gpu(pci.bus_id.data()).value_or("");
  }

 private:
  explicit Nvml(void* library) : library_(library) {}

  void* library_;
};

// The two ends of a loopback, or of transfers that run together, are helpers of one exporter.
bool is_sibling(const NvmlProcess& process) {
  const auto status = read_text_file(fmt::format("/proc/{}/status", process.pid), 64 * kKiB);
  return status && status->find(fmt::format("\nPPid:\t{}\n", ::getppid())) != std::string::npos;
}

std::optional<std::string_view> why_taken(const Nvml& nvml, NvmlDevice device) {
  unsigned mig = 0;
  unsigned pending = 0;
  if (nvml.call("nvmlDeviceGetMigMode", device, &mig, &pending) == 0 && mig != 0) return "in MIG mode";
  // In an exclusive mode, even a brief context could lock out a job that is just starting.
  if (nvml.number("nvmlDeviceGetComputeMode", device) != 0U) return "not in the default compute mode";
  std::array<NvmlProcess, 64> processes{};
  auto count = static_cast<unsigned>(processes.size());
  if (nvml.call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, processes.data()) != 0)
    return "perhaps in use: its processes cannot be listed";
  if (!std::ranges::all_of(std::span(processes).first(count), is_sibling)) return "in use";
  // Inside a container, the list lacks the processes of all others.
  NvmlMemory memory;
  nvml.call("nvmlDeviceGetMemoryInfo_v2", device, &memory);
  if (count == 0 && memory.used > kIdleGpuBytes) return "in use by a process that cannot be seen from here";
  return std::nullopt;
}

std::optional<PcieLink> slot_of(const Nvml& nvml, NvmlDevice device) {
  constexpr std::array kGigatransfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  const auto generation = nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", device).value_or(0);
  const auto lanes = nvml.number("nvmlDeviceGetMaxPcieLinkWidth", device).value_or(0);
  if (generation < 1 || generation > kGigatransfers.size() || lanes < 1 || lanes > 16) return std::nullopt;
  return PcieLink{kGigatransfers[generation - 1], static_cast<int>(lanes)};
}

}  // namespace

Attempt<std::vector<std::string>> list_gpus() {
  return Nvml::load().map([](const Nvml& nvml) {
    std::vector<std::string> bus_ids;
    while (auto* device = nvml.find(fmt::format("GPU{}", bus_ids.size())))
      bus_ids.push_back(nvml.bus_id(device));
    return bus_ids;
  });
}

Attempt<FreeGpu> find_free_gpu(const std::string& name) {
  return Nvml::load().and_then([&](const Nvml& nvml) -> Attempt<FreeGpu> {
    auto* device = nvml.find(name);
    std::array<char, 96> uuid{};
    if (device == nullptr ||
        nvml.call("nvmlDeviceGetUUID", device, uuid.data(), static_cast<unsigned>(uuid.size())) != 0) {
      return problem(Reason::gpu_unsupported, "the driver has no GPU {} that this user may open", name);
    }
    if (const auto why = why_taken(nvml, device))
      return problem(Reason::gpu_busy, "GPU {} is {}", nvml.bus_id(device), *why);
    return FreeGpu{nvml.bus_id(device), uuid.data(), slot_of(nvml, device)};
  });
}

}  // namespace fabricprobe
