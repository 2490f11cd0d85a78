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

enum class Registration : uint8_t { dma_buf, peermem, data_direct };
constexpr auto names_of(Registration) { return names("dma_buf", "peermem", "data_direct"); }

// What a look at one GPU found.
struct GpuReport {
  std::string bus_id;
  std::optional<Registration> registration;  // with a NIC
  bool exports_dma_buf = false;
  std::optional<Rate> copy_rate;  // between host and GPU, the slower way
  std::optional<PcieLink> slot;   // what the narrowest link between GPU and CPU can do

  // False if the copies were faster than the link, so that they cannot have crossed it.
  bool fits_through(const PcieLink& link) const { return copy_rate < pcie_rate(link) * 1.1; }
  // Nothing if the GPU has a link to the CPU that is not PCIe.
  std::optional<Rate> slot_rate() const {
    return slot && fits_through(*slot) ? std::optional(pcie_rate(*slot)) : std::nullopt;
  }
  // A healthy slot gives some 90% of its payload rate, and one that trained a step down under 50%.
  bool slot_is_slow() const { return copy_rate && slot && *copy_rate < pcie_rate(*slot) * 0.6; }
};

struct ListedGpu {
  std::string name;             // its bus id, or one like GPU3 if the driver cannot tell that
  std::optional<Problem> loss;  // if the driver counts the GPU but cannot reach it
};

// One GPU with a CUDA context on it.
class Gpu {
 public:
  // All GPUs that the driver counts, in nvidia-smi's order.
  static Attempt<std::vector<ListedGpu>> list();
  // Refuses a GPU that is in use, in an exclusive mode or in MIG mode, before making any context.
  static Attempt<std::shared_ptr<Gpu>> open(const std::string& name);

  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  // Device memory, registered through Data Direct, else dma-buf, else peermem. Never host memory.
  virtual Attempt<std::shared_ptr<Buffer>> make_buffer(Device& device, size_t half_bytes) = 0;
  // All that needs no NIC: allocates, exports a dma-buf, fills and checks, and times copies.
  virtual Attempt<void> examine() = 0;
  virtual const GpuReport& report() const = 0;
};

}  // namespace fabricprobe
