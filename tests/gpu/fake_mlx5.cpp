// Stands in for libmlx5 and, when preloaded, gives the verbs double dma-buf.

#include <infiniband/verbs.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "tests/gpu/orders.hpp"

namespace {

// Each engine takes only the mapping that is meant for it.
ibv_mr* register_for_engine(bool data_direct, size_t bytes, int dma_buf, int access) {
  const auto name = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(dma_buf)).string();
  const bool pcie_mapped = name.contains(fake_gpu::kPcieMapped);
  if (pcie_mapped != data_direct || (access & IBV_ACCESS_REMOTE_WRITE) == 0 ||
      fake_gpu::told(data_direct ? "refuse-data-direct" : "refuse-dma-buf")) {
    errno = EOPNOTSUPP;
    return nullptr;
  }
  return new ibv_mr{.length = bytes};
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

bool mlx5dv_is_supported(ibv_device*) { return !fake_gpu::told("other-vendor"); }

int mlx5dv_get_data_direct_sysfs_path(ibv_context*, char* path, size_t room) {
  if (!fake_gpu::told("data-direct")) return ENODEV;
  std::snprintf(path, room, "/devices/pci0000:1a/0000:1c:00.0");
  return 0;
}

ibv_mr* mlx5dv_reg_dmabuf_mr(ibv_pd*, uint64_t, size_t bytes, uint64_t, int dma_buf, int access,
                             int mlx5_access) {
  return register_for_engine(mlx5_access == 1, bytes, dma_buf, access);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, uint64_t, size_t bytes, uint64_t, int dma_buf, int access) {
  return register_for_engine(false, bytes, dma_buf, access);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
