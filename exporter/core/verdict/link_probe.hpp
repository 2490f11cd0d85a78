#pragma once

#include <functional>

#include "exporter/core/verdict/probe_result.hpp"

namespace fabricprobe {

struct MeetingRules {
  Duration duration = 20ms;
  double pass_ratio = 0.9;
  Connection connection = Connection::direct;
  std::optional<size_t> queue_pairs;
  bool ece = true;
  bool fleet_is_busy = false;  // so that congestion may be a job's doing
  // Traffic class, service level and wanted pkey of one of the initiator's ports.
  std::function<Path(const PortId&)> path_for;
};

// Short enough to fit between a job's messages.
constexpr Duration kSpotCheckTime = 250us;
// The round trip and the start of the queue pairs weigh more in so short a burst.
constexpr double kSpotPassRatio = 0.75;

// What one end noticed around a timed transfer or a count.
struct Observations {
  std::optional<Problem> problem;  // wrong bytes, or trouble of this end's own
  bool job_started = false;
  bool congested = false;
  std::optional<PacketCount> counted;
  bool resent = false;
  bool heard = false;
};

// One link's way through a meeting: light probe, then timed transfer, then a verdict. A burst or a count
// goes without the light probe.
class LinkProbe {
 public:
  LinkProbe(const Task& task, const MeetingRules& rules, const NodeView& initiator, const PortView& port,
            const NodeView& responder, const PortView* peer_port);

  bool finished() const { return finished_; }
  const ProbeResult& result() const { return result_; }
  const PortId& port(Role role) const { return result_.ends[role].port; }
  // The probe that comes next.
  const ProbeSpec& spec() const { return spec_; }

  // Ends the probe with a problem that arose at one end, or between them.
  void stop(Problem problem, std::optional<Role> at = std::nullopt);
  void light_done(const Measurement& measured, const Observations& responder = {});
  void trace_done(Attempt<Trace> trace);
  void count_done(const EnumMap<Role, Observations>& ends);
  // Whether a transfer's verdict depends on looking for jobs and congestion.
  bool falls_short(const Measurement& measured) const;
  void transfer_done(const Measurement& measured, const EnumMap<Role, Observations>& aftermath);

 private:
  void prepare(const Task& task, const MeetingRules& rules, const EnumMap<Role, const PortView*>& ports);
  void plan(const Task& task, const MeetingRules& rules, const EnumMap<Role, const PortView*>& ports);
  void begin_transfer();
  void pace(const Task& task, const EnumMap<Role, const PortView*>& ports);
  std::optional<Problem> excuse(const Measurement& measured) const;

  ProbeResult result_;
  ProbeSpec spec_;
  std::optional<TransferPlan> plan_;
  size_t transfer_flows_ = 1;
  size_t transfer_queue_pairs_ = 1;
  std::optional<Rate> transfer_pace_;
  bool transfer_ece_ = false;
  bool never_reached_ = false;                        // nothing shows that there is a way between such ports
  std::optional<std::pair<Problem, Role>> obstacle_;  // to the timed transfer
  Rate pass_mark_;
  std::optional<Duration> latency_limit_;
  bool jobs_excuse_ = true;
  bool congestion_excuses_ = false;
  bool finished_ = false;
};

// The probes of one task, given what the two nodes said of themselves.
std::vector<LinkProbe> plan_meeting(const Task& task, const MeetingRules& rules, const NodeView& initiator,
                                    const NodeView& responder);

// The results of a task whose responder could not be talked to.
std::vector<ProbeResult> missed_meeting(const Task& task, const NodeView& initiator, const Problem& why);

}  // namespace fabricprobe
