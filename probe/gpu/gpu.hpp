#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probe/base/reason.hpp"
#include "probe/hardware/port.hpp"

// The NVIDIA driver holds its GPUs until the process ends, and can hang or crash it. So all that is declared
// here is for a short-lived helper process, never for the exporter itself.

namespace fabricprobe {

class Buffer;
class Device;

enum class Registration : uint8_t { dma_buf, peermem };
constexpr auto names_of(Registration) { return names("dma_buf", "peermem"); }

// What a look at one GPU found.
struct GpuReport {
  std::string bus_id;
  std::optional<Registration> registration;  // with a NIC
  bool exports_dma_buf = false;
  std::optional<Rate> copy_rate;  // between host and GPU, the slower way
  std::optional<PcieLink> slot;   // what the GPU and its slot can do

  // Nothing if the copies were faster: then the GPU has a link to the CPU that is not PCIe.
  std::optional<Rate> slot_rate() const {
    return slot && copy_rate < pcie_rate(*slot) * 1.1 ? std::optional(pcie_rate(*slot)) : std::nullopt;
  }
  // A healthy slot gives some 90% of its payload rate, and one that trained a step down under 50%.
  bool slot_is_slow() const { return copy_rate && slot && *copy_rate < pcie_rate(*slot) * 0.6; }
};

// One GPU with a CUDA context on it.
class Gpu {
 public:
  // The bus ids of all GPUs, in nvidia-smi's order.
  static Attempt<std::vector<std::string>> list();
  // Refuses a GPU that is in use, in an exclusive mode or in MIG mode, before making any context.
  static Attempt<std::shared_ptr<Gpu>> open(const std::string& name);

  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  // Device memory, registered through dma-buf or else peermem. Never host memory.
  virtual Attempt<std::shared_ptr<Buffer>> make_buffer(Device& device, size_t half_bytes) = 0;
  // All that needs no NIC: allocates, exports a dma-buf, fills and checks, and times copies.
  virtual Attempt<void> examine() = 0;
  virtual const GpuReport& report() const = 0;
};

}  // namespace fabricprobe
