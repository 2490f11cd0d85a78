#pragma once

#include <infiniband/verbs.h>

#include <memory>

namespace fabricprobe {

// Results are dropped: after a device is removed every call gives EIO, and there is nothing more to try.
struct VerbsDeleter {
  void operator()(ibv_device** list) const { ibv_free_device_list(list); }
  void operator()(ibv_context* context) const { ibv_close_device(context); }
  void operator()(ibv_pd* domain) const { ibv_dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { ibv_dereg_mr(region); }
  void operator()(ibv_comp_channel* channel) const { ibv_destroy_comp_channel(channel); }
  void operator()(ibv_cq* queue) const { ibv_destroy_cq(queue); }
  void operator()(ibv_ah* way) const { ibv_destroy_ah(way); }
  void operator()(ibv_qp* pair) const { ibv_destroy_qp(pair); }
};

template <typename T>
using Handle = std::unique_ptr<T, VerbsDeleter>;

}  // namespace fabricprobe
