#include "memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <vector>

namespace verbs_double {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr)
char* pointer_to(uint64_t address) { return reinterpret_cast<char*>(address); }

bool move_bytes(Direction direction, int process, void* local, uint64_t remote, size_t length) {
  const iovec here{local, length};
  const iovec there{pointer_to(remote), length};
  const auto move = direction == kTransmit ? ::process_vm_writev : ::process_vm_readv;
  return move(process, &here, 1, &there, 1, 0) == static_cast<ssize_t>(length);
}

}  // namespace

bool Copier::copy(Direction direction, int process, const ibv_sge& local, uint64_t remote, bool corrupts) {
  auto& copied = copied_[direction];
  const uint64_t offset = local.addr - copied.local;
  const bool continues = offset <= copied.length && remote - copied.remote == offset;
  if (local.length == 0 || (continues && offset + local.length <= copied.length)) return true;

  char* bytes = pointer_to(local.addr);
  if (!move_bytes(direction, process, bytes, remote, local.length)) return false;
  if (continues) {
    copied.length = offset + local.length;
  } else {
    copied = {local.addr, remote, local.length};
  }
  if (!corrupts) return true;

  auto wrong = static_cast<char>(~*bytes);
  if (direction == kTransmit) return move_bytes(kTransmit, process, &wrong, remote, 1);
  *bytes = wrong;
  return true;
}

ibv_wc_status Copier::deliver(QueuePairRecord& peer, std::deque<ibv_sge>& sends, uint32_t& count,
                              bool corrupts) {
  while (count > 0 && peer.receives_filled < peer.receives_posted) {
    const uint64_t first = peer.receives_filled % peer.ring_size;
    const uint64_t waiting = peer.receives_posted - peer.receives_filled;
    std::vector<Receive> receives(std::min({uint64_t{count}, waiting, peer.ring_size - first}));
    if (!move_bytes(kReceive, peer.process, receives.data(), peer.ring + first * sizeof(Receive),
                    receives.size() * sizeof(Receive))) {
      return IBV_WC_RETRY_EXC_ERR;
    }
    peer.last_length = sends.front().length;
    for (const auto& receive : receives) {
      if (sends.front().length > receive.length) return IBV_WC_REM_INV_REQ_ERR;
      if (!copy(kTransmit, peer.process, sends.front(), receive.address, corrupts))
        return IBV_WC_RETRY_EXC_ERR;
      sends.pop_front();
    }
    peer.receives_filled += receives.size();
    count -= receives.size();
  }
  return IBV_WC_SUCCESS;
}

}  // namespace verbs_double
