#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include "probe/base/reason.hpp"

// Each function with the CUDA version of the signature that is called.
#define FABRICPROBE_CUDA_FUNCTIONS(F) \
  F(cuInit, 2000)                     \
  F(cuGetErrorName, 6000)             \
  F(cuDeviceGetByPCIBusId, 4010)      \
  F(cuDeviceGetAttribute, 2000)       \
  F(cuCtxCreate, 3020)                \
  F(cuCtxDestroy, 4000)               \
  F(cuCtxSynchronize, 2000)           \
  F(cuMemAlloc, 3020)                 \
  F(cuMemFree, 3020)                  \
  F(cuMemHostAlloc, 2020)             \
  F(cuMemFreeHost, 2000)              \
  F(cuMemcpyHtoD, 3020)               \
  F(cuMemcpyDtoH, 3020)               \
  F(cuPointerSetAttribute, 6000)      \
  F(cuMemGetHandleForAddressRange, 11070)

namespace fabricprobe {

// The CUDA driver API, loaded at run time so that one program runs with and without it.
struct CudaDriver {
  static Attempt<CudaDriver> load();
  Attempt<void> check(CUresult status, std::string_view call) const;

#define FABRICPROBE_DECLARE(name, version) PFN_##name##_v##version name##_ = nullptr;
  FABRICPROBE_CUDA_FUNCTIONS(FABRICPROBE_DECLARE)
#undef FABRICPROBE_DECLARE
};

}  // namespace fabricprobe
