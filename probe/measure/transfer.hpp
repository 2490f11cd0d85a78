#pragma once

#include "probe/measure/measurement.hpp"
#include "probe/measure/work.hpp"

namespace fabricprobe {

// Messages go round the front of a buffer half. This much of it holds data once all have arrived.
size_t bytes_touched(const TransferPlan& plan);

// The initiator's side: warm-up, then the timed part.
Measurement run_transfer(const Wire& wire, const TransferPlan& plan);

// The responder's side of SEND, which needs a posted receive for every message.
class Receiver {
 public:
  Receiver(Queues& queues, Buffer& buffer, const TransferPlan& plan);

  // Posts as many as fit.
  Attempt<void> top_up();
  // Keeps posting until none is left to post. For a default transfer there is none, and it returns at once.
  Attempt<void> keep_up(Time limit, const std::atomic<bool>& cancelled);

 private:
  struct Progress {
    uint64_t posted = 0;
    uint64_t received = 0;
  };

  Queues& queues_;
  Buffer& buffer_;
  TransferPlan plan_;
  std::vector<Progress> progress_;
};

}  // namespace fabricprobe
