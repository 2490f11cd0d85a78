// Moves a transfer's bytes between this process and its peer.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <deque>

#include "records.hpp"

namespace verbs_double {

// A transfer sends the same few buffers thousands of times. Only the first time costs a copy.
class Copier {
 public:
  // False if the peer's process or its memory is gone.
  bool copy(Direction direction, int process, const ibv_sge& local, uint64_t remote, bool corrupts);
  // Takes up to `count` messages from the front of `sends`, as far as the peer has posted receives, and
  // lowers `count` by as many.
  ibv_wc_status deliver(QueuePairRecord& peer, std::deque<ibv_sge>& sends, uint32_t& count, bool corrupts);
  // For when the program may have changed its buffers.
  void forget() { copied_ = {}; }

 private:
  struct Stretch {
    uint64_t local = 0;
    uint64_t remote = 0;
    uint64_t length = 0;
  };
  ByDirection<Stretch> copied_;
};

}  // namespace verbs_double
