#pragma once

#include <memory>

#include "exporter/config/settings/config.hpp"
#include "exporter/core/admission/budget.hpp"
#include "exporter/core/admission/busy_budgets.hpp"
#include "exporter/core/admission/traffic_watch.hpp"
#include "exporter/core/diagnosis/level.hpp"
#include "exporter/core/diagnosis/port_conditions.hpp"
#include "exporter/core/diagnosis/spot_record.hpp"
#include "exporter/core/node/peer_votes.hpp"
#include "exporter/core/node/port_gpu.hpp"
#include "exporter/core/node/shared_trouble.hpp"
#include "exporter/core/verdict/usual.hpp"

namespace fabricprobe {

// What the hardware says of one selected port.
struct PortReport {
  Port port;
  std::string subnet;
  std::vector<Address> addresses;  // of its IP interface, the GID's first
  std::optional<GpuChoice> gpu;
  std::optional<Problem> setup;  // why verbs cannot use it
  bool tested = true;            // whether `setup` comes from a try at its NIC
  PortId cable;                  // an earlier port that shares its cable, if one does

  bool operator==(const PortReport&) const = default;
};

// What the port is, if that keeps it from being probed.
std::optional<std::string> why_unsupported(const Port& port, Connection connection);

struct PortStatistics {
  uint64_t probes = 0;
  EnumMap<Reason, uint64_t> problems;
  uint64_t bytes = 0;
  Duration wire_time{};
  EnumMap<Direction, RecentByPeer<double, 5>> ratios;
  std::array<Level, 2> levels;  // by direction
  std::optional<Time> last_reading;
  std::optional<ProbeResult> loopback;
  int loopback_failures = 0;        // in a row
  EnumMap<Direction, bool> passed;  // since the start

  void count(const ProbeResult& result, Role role, Time now);
};

// What the port's speed was last read from.
enum class Source : uint8_t { transfer, job, spot_check };
constexpr auto names_of(Source) { return names("transfer", "job", "spot_check"); }

struct LatestReading : Reading {
  Source source = Source::transfer;
};

struct PortSpotChecks {
  SpotBudget budget;
  std::array<SpotRecord, 2> records;  // by direction
  std::array<bool, 2> warned{};
  uint64_t task = 0;  // under way
  Time next_try{};
  size_t turn = 0;
  double delay = -1;  // of the next routine one, in intervals; not drawn yet if negative

  bool suspect() const { return records[0].suspect_since() || records[1].suspect_since(); }
  std::optional<Time> last_pass() const { return std::max(records[0].last_pass(), records[1].last_pass()); }
};

// Everything that this node keeps on one of its ports. It outlives the device.
struct LocalPort {
  PortReport report;
  bool present = true;
  // Of a port that is known only from before a restart: with this many others, it has been replaced.
  size_t replaced_at = SIZE_MAX;
  bool seen_active = false;
  bool was_active = false;            // before a restart
  bool peers_had_it = false;          // before a restart
  Expectation expectation;            // while it is not active
  bool lent = false;                  // to a pod or a virtual machine
  Time rebinding_until{};             // after its driver has gone, while another may take over
  Time returning_until{};             // after a loan, while its link trains
  std::optional<Time> accused_since;  // of being down or missing; none if since before a restart
  bool reseated = false;  // it went down during a pause, so its history may be that of another cable
  PortSettings settings;
  std::string default_rail;
  std::string stored_rail;  // holds until a peer has told its own
  size_t ports_of_node = 0;
  RecentByPeer<std::pair<std::string, size_t>, 7> peer_rails;  // each with the peer's number of ports
  RecentByPeer<int, 2> subnet_peers;
  bool cabled_directly = false;
  std::string miscabling;  // empty if none is known
  // The last skip that set-up caused, and the peers that gave one since a probe last got through.
  std::optional<Problem> obstacle;
  RecentByPeer<int, PeerVotes::kSurveySize> obstacle_peers;
  // Of this port or one like it. A stall cannot raise a reading, so this is a rate that it has.
  Rate highest_reading;

  RecentByPeer<Rate, 15> peer_rates;
  RecentByPeer<int, 15> peer_mtus;
  Counters counters;
  PortConditions conditions;
  PortSharing sharing;
  std::shared_ptr<TrafficWatch> traffic = std::make_shared<TrafficWatch>();  // one for each cable
  Budget budget;
  CountBudget count_budget;
  PortStatistics statistics;
  JobTraffic job_traffic;
  uint64_t bytes_moved = 0;
  std::optional<Time> last_steady_job;  // on this rail, here or at any peer
  PortSpotChecks spot_checks;
  PortGpu gpu;
  PortView view;

  const PortId& id() const { return report.port.id; }
  PortPlace place() const { return PortPlace::of(id(), report.port.pci_address); }
  bool active() const { return present && report.port.status.active(); }
  // Of the worse direction, from the source that has the newest.
  std::optional<LatestReading> latest_reading() const;
  Attempt<TraceOrder> trace_order(const PortView& to) const;
  // Whether readings have shown it to be faster than it reports.
  bool understates_rate() const;
  // Why none of the `peers` can be probed with it, if set-up is the cause.
  std::optional<Problem> isolation(size_t peers) const;
  // Works out the conditions and the view afresh. What is usual is known once `quorum` peers have told.
  void reassess(size_t quorum, Connection connection, Time now);
  // Says whether that calls for a reassessment.
  bool learn_from(const std::string& peer, const PortView& theirs, size_t ports_of_peer);
  // The same.
  bool learn_from(const ProbeResult& result, Role role);

 private:
  std::optional<Problem> why_unusable(Connection connection) const;
  std::optional<Problem> worst_condition() const;
  std::string usual_rail() const;
  std::optional<Capacity> capacity(Rate line_rate, int mtu) const;

  bool usual_known_ = false;
};

}  // namespace fabricprobe
