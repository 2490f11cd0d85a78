#pragma once

#include <atomic>

#include "probe/measure/plan.hpp"
#include "probe/verbs/queues.hpp"

namespace fabricprobe {

// A connected endpoint, as the code that drives traffic sees it.
struct Wire {
  Queues& queues;
  Buffer& buffer;
  const EndpointAddress& remote;
  const std::atomic<bool>& cancelled;
  bool completes_early = false;  // iWARP: a write or send completes once it has left, not once it has arrived
  bool several_flows = false;    // the QPs take different paths, so one may end long before another
};

// A request that points at `piece`, which must outlive the post.
inline ibv_send_wr request_for(ibv_wr_opcode opcode, ibv_sge& piece, uint64_t remote_address, uint32_t rkey) {
  ibv_send_wr request{.sg_list = &piece, .num_sge = 1, .opcode = opcode};
  request.wr.rdma = {.remote_addr = remote_address, .rkey = rkey};
  return request;
}

inline Problem completion_problem(const ibv_wc& completion) {
  return {completion.status == IBV_WC_RETRY_EXC_ERR ? Reason::timeout : Reason::transfer_error,
          fmt::format("completion status {} ({}), vendor error {:#x}", static_cast<int>(completion.status),
                      ibv_wc_status_str(completion.status), completion.vendor_err)};
}

}  // namespace fabricprobe
