#pragma once

#include <optional>

#include "probe/base/descriptor.hpp"
#include "probe/verbs/device.hpp"

namespace fabricprobe {

// The second DMA engine of some mlx5 NICs, such as ConnectX-8 beside a Grace CPU. It reaches the GPU over
// PCIe, where the usual engine goes through the CPU. libmlx5 is loaded at run time, since older ones lack
// these calls.
class DataDirect {
 public:
  // Nothing unless the NIC, the kernel and libmlx5 all have it.
  static std::optional<DataDirect> of(const Device& device);

  // The dma-buf must be mapped for PCIe. Null if it is refused.
  ibv_mr* register_dma_buf(const Descriptor& dma_buf, uint64_t address, size_t bytes) const;

 private:
  using Register = ibv_mr*(ibv_pd*, uint64_t offset, size_t bytes, uint64_t address, int dma_buf, int access,
                           int mlx5_access);

  DataDirect(const Device& device, Register* call) : device_(&device), register_(call) {}

  const Device* device_;
  Register* register_;
};

}  // namespace fabricprobe
