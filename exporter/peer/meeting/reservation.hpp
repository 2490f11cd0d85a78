#pragma once

#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {

// One end's permission for one timed transfer: the node's lease, then the port's admission.
// Let it go only after the transfer's QPs are gone.
class Reservation {
 public:
  explicit Reservation(Prober& prober) : prober_(prober) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  Async<bool> take_lease(uint64_t group, Duration patience);
  // Looks at the port's traffic one last time, and charges the worst case unless finish() says otherwise.
  Async<std::optional<Problem>> admit(PortId port, Purpose purpose, TransferPlan plan, Consent consent);
  // Charges the budget. After a low reading, looks for a job or congestion that would account for it.
  Async<Observations> finish(Finish outcome);

 private:
  struct Admitted {
    PortId port;
    Purpose purpose;
    TransferPlan plan;
    Time at;
    Counters counters;
  };

  Prober& prober_;
  std::optional<Lease::Ticket> ticket_;
  std::optional<Admitted> admitted_;
};

}  // namespace fabricprobe
