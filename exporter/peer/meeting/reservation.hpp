#pragma once

#include <list>

#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {

// One end's permission for one timed transfer: the node's lease, then the port's admission. A count needs
// only the second.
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
  // Once the QPs are connected. A spot check may begin only if the port has been silent all the while.
  Async<std::optional<Problem>> confirm();
  std::optional<Problem> admit_count(const PortId& port, const ProbeSpec& spec, const Consent& consent);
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

  std::optional<Problem> begin(Admitted transfer, const Consent& consent);
  Async<bool> stays_silent(Admitted transfer, Duration time);

  Prober& prober_;
  std::optional<Lease::Ticket> ticket_;
  std::optional<Admitted> listening_;  // for a job's traffic, before a spot check
  std::optional<Admitted> admitted_;
  std::optional<PortId> counting_;
};

// One for each transfer of those that a meeting runs at once.
using Reservations = std::list<Reservation>;
// Adds one under the lease that the first holds for that group.
Async<> add_reservation(Prober& prober, Reservations& reservations, uint64_t group);
Async<std::vector<Observations>> finish_all(Prober& prober, Reservations& reservations,
                                            std::vector<Finish> outcomes);

}  // namespace fabricprobe
