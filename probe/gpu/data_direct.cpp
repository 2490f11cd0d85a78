#include "probe/gpu/data_direct.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>

namespace fabricprobe {
namespace {

constexpr int kAccessDataDirect = 1;  // MLX5DV_REG_DMABUF_ACCESS_DATA_DIRECT

template <typename Function>
Function* mlx5_function(const char* name) {
  static void* const library = ::dlopen("libmlx5.so.1", RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(::dlsym(library, name));
}

}  // namespace

std::optional<DataDirect> DataDirect::of(const Device& device) {
  auto* is_mlx5 = mlx5_function<bool(ibv_device*)>("mlx5dv_is_supported");
  auto* find_engine = mlx5_function<int(ibv_context*, char*, size_t)>("mlx5dv_get_data_direct_sysfs_path");
  auto* register_region = mlx5_function<Register>("mlx5dv_reg_dmabuf_mr");
  if (is_mlx5 == nullptr || find_engine == nullptr || register_region == nullptr) return std::nullopt;

  std::array<char, PATH_MAX> path{};
  if (!is_mlx5(device.context().device) || find_engine(&device.context(), path.data(), path.size()) != 0)
    return std::nullopt;
  return DataDirect(device, register_region);
}

ibv_mr* DataDirect::register_dma_buf(const Descriptor& dma_buf, uint64_t address, size_t bytes) const {
  return register_(&device_->domain(), 0, bytes, address, dma_buf.get(),
                   static_cast<int>(device_->options().access()), kAccessDataDirect);
}

}  // namespace fabricprobe
