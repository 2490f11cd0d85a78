#include "probe/gpu/gpu.hpp"

#include "probe/gpu/nvml.hpp"

#ifdef FABRICPROBE_CUDA
#include <dlfcn.h>

#include "probe/base/descriptor.hpp"
#include "probe/base/random.hpp"
#include "probe/base/text.hpp"
#include "probe/gpu/cuda_driver.hpp"
#include "probe/gpu/data_direct.hpp"
#include "probe/gpu/kernel_view.hpp"
#include "probe/verbs/device.hpp"
#endif

namespace fabricprobe {

Attempt<std::vector<ListedGpu>> Gpu::list() { return list_gpus(); }

#ifndef FABRICPROBE_CUDA

Attempt<std::shared_ptr<Gpu>> Gpu::open(const std::string& /*name*/) {
  return problem(
      Reason::gpu_unsupported,
      "this fabricprobe was built without the CUDA Toolkit's headers: install them and build again");
}

#else

namespace {

// A dma-buf must begin and end on host pages, and peermem pins GPU pages. This is a multiple of both.
constexpr size_t kGpuPage = 64 * kKiB;
constexpr size_t kCopyBytes = 32 * kMiB;
// An idle GPU keeps its PCIe link at a low speed until it has work.
constexpr Duration kCopyTime = 40ms;

// `pcie` is CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE, which headers before CUDA 12.8 lack. A driver or a
// GPU that lacks it refuses the export.
enum class DmaBufMapping : uint8_t { usual = 0, pcie = 1 };

constexpr uint64_t whole_pages(uint64_t bytes) { return (bytes + kGpuPage - 1) / kGpuPage * kGpuPage; }

// Device memory. The CPU reaches it only by copies.
class DeviceMemory {
 public:
  static Attempt<std::shared_ptr<DeviceMemory>> allocate(const CudaDriver& cuda, size_t bytes) {
    auto memory = std::make_shared<DeviceMemory>(cuda, whole_pages(bytes));
    const int on = 1;
    return cuda
        .check(cuda.cuMemAlloc_(&memory->base_, memory->size_ + kGpuPage), "cuMemAlloc")
        // So that a copy has landed when its call returns, and the NIC cannot overtake it.
        .and_then([&] {
          return cuda.check(cuda.cuPointerSetAttribute_(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory->base_),
                            "cuPointerSetAttribute");
        })
        .transform([&] { return memory; });
  }

  DeviceMemory(const CudaDriver& cuda, size_t size) : cuda_(cuda), size_(size) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() {
    if (base_ != 0) cuda_.cuMemFree_(base_);
  }

  CUdeviceptr address() const { return whole_pages(base_); }
  size_t size() const { return size_; }

  Descriptor export_dma_buf(DmaBufMapping mapping = DmaBufMapping::usual) const {
    int descriptor = -1;
    const auto status = cuda_.cuMemGetHandleForAddressRange_(
        &descriptor, address(), size_, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, static_cast<unsigned>(mapping));
    return Descriptor(status == CUDA_SUCCESS ? descriptor : -1);
  }

  Attempt<void> fill(size_t bytes, uint64_t seed) const {
    std::vector<std::byte> staging(bytes);
    write_pattern(staging, seed);
    return cuda_.check(cuda_.cuMemcpyHtoD_(address(), staging.data(), bytes), "cuMemcpyHtoD");
  }

  Attempt<bool> holds(size_t offset, size_t bytes, uint64_t seed) const {
    std::vector<std::byte> staging(bytes);
    return cuda_.check(cuda_.cuMemcpyDtoH_(staging.data(), address() + offset, bytes), "cuMemcpyDtoH")
        .transform([&] { return holds_pattern(staging, seed); });
  }

 private:
  const CudaDriver& cuda_;
  size_t size_;
  CUdeviceptr base_ = 0;
};

class GpuBuffer final : public Buffer {
 public:
  GpuBuffer(std::shared_ptr<DeviceMemory> memory, size_t half, ibv_mr* region)
      : Buffer(memory->address(), half), memory_(std::move(memory)) {
    region_.reset(region);
  }
  ~GpuBuffer() override { region_.reset(); }

  Attempt<void> fill_source(size_t bytes, uint64_t seed) override { return memory_->fill(bytes, seed); }
  Attempt<bool> sink_holds(size_t bytes, uint64_t seed) override {
    return memory_->holds(half_bytes(), bytes, seed);
  }

 private:
  std::shared_ptr<DeviceMemory> memory_;
};

class CudaGpu final : public Gpu {
 public:
  CudaGpu(const CudaDriver& cuda, const FreeGpu& found)
      : cuda_(cuda), report_{.bus_id = found.bus_id, .slot = found.slot} {}
  ~CudaGpu() override {
    if (context_ != nullptr) cuda_.cuCtxDestroy_(context_);
  }

  Attempt<void> start() {
    CUdevice device = 0;
    return cuda_.check(cuda_.cuInit_(0), "cuInit")
        .and_then([&] {
          return cuda_.check(cuda_.cuDeviceGetByPCIBusId_(&device, report_.bus_id.c_str()),
                             "cuDeviceGetByPCIBusId");
        })
        .and_then([&] {
          cuda_.cuDeviceGetAttribute_(&dma_buf_supported_, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, device);
          return cuda_.check(cuda_.cuCtxCreate_(&context_, CU_CTX_SCHED_AUTO, device), "cuCtxCreate");
        });
  }

  Attempt<std::shared_ptr<Buffer>> make_buffer(Device& device, size_t half_bytes) override {
    const auto allocated = DeviceMemory::allocate(cuda_, Buffer::total_bytes(half_bytes));
    if (!allocated) return pass_on(allocated);
    return register_memory(device, **allocated).transform([&](ibv_mr* region) -> std::shared_ptr<Buffer> {
      return std::make_shared<GpuBuffer>(*allocated, half_bytes, region);
    });
  }

  Attempt<void> examine() override {
    const auto allocated = DeviceMemory::allocate(cuda_, kCopyBytes);
    if (!allocated) return pass_on(allocated);
    const auto& memory = **allocated;
    report_.exports_dma_buf = dma_buf_supported_ != 0 && memory.export_dma_buf().get() >= 0;
    const auto seed = fresh_seed();
    return time_copies(memory)
        .and_then([&] { return memory.fill(kMiB, seed); })
        .and_then([&] { return memory.holds(0, kMiB, seed); })
        .and_then([this](bool intact) -> Attempt<void> {
          if (!intact)
            return problem(Reason::corrupt, "bytes copied to GPU {} came back changed", report_.bus_id);
          return {};
        });
  }

  const GpuReport& report() const override { return report_; }

 private:
  // In NCCL's order of preference, so that the probe takes the path that jobs take.
  Attempt<ibv_mr*> register_memory(Device& device, const DeviceMemory& memory) {
    const auto access = device.options().access();
    const auto registered = [this](ibv_mr* region, Registration how) {
      if (region != nullptr) report_.registration = how;
      return region != nullptr;
    };

    // Looked up, so that the program also starts with an rdma-core that lacks it.
    auto* const register_dma_buf =
        reinterpret_cast<decltype(&ibv_reg_dmabuf_mr)>(::dlsym(RTLD_DEFAULT, "ibv_reg_dmabuf_mr"));
    std::string dma_buf_trouble =
        register_dma_buf == nullptr ? "it needs rdma-core 34" : "the GPU's driver exports none";
    if (dma_buf_supported_ != 0) {
      if (auto* region = register_data_direct(device, memory); registered(region, Registration::data_direct))
        return region;
    }
    if (dma_buf_supported_ != 0 && register_dma_buf != nullptr) {
      if (const auto dma_buf = memory.export_dma_buf(); dma_buf.get() >= 0) {
        auto* region = register_dma_buf(&device.domain(), 0, memory.size(), memory.address(), dma_buf.get(),
                                        static_cast<int>(access));
        if (registered(region, Registration::dma_buf)) return region;
        dma_buf_trouble = errno_text(errno);
      }
    }
    auto* start = reinterpret_cast<void*>(memory.address());  // NOLINT(performance-no-int-to-ptr)
    auto* region = ibv_reg_mr_iova2(&device.domain(), start, memory.size(), memory.address(), access);
    if (registered(region, Registration::peermem)) return region;
    return problem(Reason::gpu_unsupported,
                   "{} cannot register GPU memory (dma-buf: {}; peermem: {}): use NVIDIA's open kernel "
                   "modules on Linux 5.12 or later, or load nvidia-peermem",
                   device.port().device, dma_buf_trouble, errno_text(errno));
  }

  static ibv_mr* register_data_direct(Device& device, const DeviceMemory& memory) {
    const auto engine = DataDirect::of(device);
    if (!engine) return nullptr;
    const auto dma_buf = memory.export_dma_buf(DmaBufMapping::pcie);
    return dma_buf.get() < 0 ? nullptr : engine->register_dma_buf(dma_buf, memory.address(), memory.size());
  }

  // NVML knows only the GPU's own link, but copies also cross the uplink of every PCIe switch above it. A
  // link that they outran is the made-up one of a virtual switch.
  void narrow_slot_to_path() {
    for (const auto& link : pcie_path_of(report_.bus_id)) {
      if (report_.slot && pcie_rate(link) < pcie_rate(*report_.slot) && report_.fits_through(link))
        report_.slot = link;
    }
  }

  Attempt<void> time_copies(const DeviceMemory& memory) {
    void* pinned = nullptr;
    if (auto made = cuda_.check(cuda_.cuMemHostAlloc_(&pinned, kCopyBytes, 0), "cuMemHostAlloc"); !made)
      return made;
    const std::unique_ptr<void, PFN_cuMemFreeHost_v2000> owner(pinned, cuda_.cuMemFreeHost_);
    // The best of each way, since a stall can only lower a reading.
    std::array<Rate, 2> best{};
    const auto end = Clock::now() + kCopyTime;
    for (size_t i = 0; i < 4 || Clock::now() < end; ++i) {
      const auto began = Clock::now();
      auto status = i % 2 == 0 ? cuda_.cuMemcpyHtoD_(memory.address(), pinned, kCopyBytes)
                               : cuda_.cuMemcpyDtoH_(pinned, memory.address(), kCopyBytes);
      if (status == CUDA_SUCCESS) status = cuda_.cuCtxSynchronize_();
      if (status != CUDA_SUCCESS) return cuda_.check(status, "cuMemcpy");
      best[i % 2] = std::max(best[i % 2], Rate::of(kCopyBytes, Clock::now() - began));
    }
    report_.copy_rate = std::ranges::min(best);
    narrow_slot_to_path();
    return {};
  }

  CudaDriver cuda_;
  GpuReport report_;
  CUcontext context_ = nullptr;
  int dma_buf_supported_ = 0;
};

}  // namespace

Attempt<std::shared_ptr<Gpu>> Gpu::open(const std::string& name) {
  const auto found = find_free_gpu(name);
  if (!found) return pass_on(found);
  // NOLINTBEGIN(concurrency-mt-unsafe): a helper process has one thread
  ::setenv("CUDA_VISIBLE_DEVICES", found->uuid.c_str(), 1);  // so that no other GPU is opened
  ::setenv("MLX5_SCATTER_TO_CQE", "0", 1);  // or the CPU would copy small messages to GPU addresses
  // NOLINTEND(concurrency-mt-unsafe)
  return CudaDriver::load().and_then([&](const CudaDriver& cuda) {
    auto gpu = std::make_shared<CudaGpu>(cuda, *found);
    return gpu->start().transform([&]() -> std::shared_ptr<Gpu> { return gpu; });
  });
}

#endif

}  // namespace fabricprobe
