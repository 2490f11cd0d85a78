#ifdef FABRICPROBE_CUDA

#include "probe/gpu/cuda_driver.hpp"

#include <dlfcn.h>

namespace fabricprobe {

Attempt<CudaDriver> CudaDriver::load() {
  void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return problem(Reason::gpu_unsupported, "libcuda.so.1 is not there: install the NVIDIA driver");
  const auto look_up = reinterpret_cast<PFN_cuGetProcAddress_v12000>(::dlsym(library, "cuGetProcAddress_v2"));
  CudaDriver driver;
  bool complete = look_up != nullptr;
#define FABRICPROBE_LOAD(name, version)                                             \
  complete = complete &&                                                            \
             look_up(#name, reinterpret_cast<void**>(&driver.name##_), version,     \
                     CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) == CUDA_SUCCESS && \
             driver.name##_ != nullptr;
  FABRICPROBE_CUDA_FUNCTIONS(FABRICPROBE_LOAD)
#undef FABRICPROBE_LOAD
  if (!complete)
    return problem(Reason::gpu_unsupported, "the NVIDIA driver is too old: install 525 or later");
  return driver;
}

Attempt<void> CudaDriver::check(CUresult status, std::string_view call) const {
  if (status == CUDA_SUCCESS) return {};
  const char* name = nullptr;
  cuGetErrorName_(status, &name);
  auto reason = Reason::gpu_driver;
  if (status == CUDA_ERROR_DEVICE_UNAVAILABLE || status == CUDA_ERROR_OUT_OF_MEMORY)
    reason = Reason::gpu_busy;
  if (status == CUDA_ERROR_NO_DEVICE || status == CUDA_ERROR_NOT_SUPPORTED) reason = Reason::gpu_unsupported;
  return problem(reason, "{}: {}", call, name != nullptr ? name : std::to_string(status));
}

}  // namespace fabricprobe

#endif
