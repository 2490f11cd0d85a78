#pragma once

#include "exporter/admission/budget.hpp"
#include "exporter/admission/traffic_watch.hpp"
#include "exporter/config/config.hpp"
#include "exporter/diagnosis/port_conditions.hpp"
#include "exporter/node/port_gpu.hpp"
#include "exporter/verdict/usual.hpp"

namespace fabricprobe {

// What the hardware says of one selected port.
struct PortReport {
  Port port;
  std::string subnet;
  std::vector<Address> addresses;  // of its IP interface, the GID's first
  std::optional<GpuChoice> gpu;
  std::optional<Problem> setup;  // why verbs cannot use it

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
  std::optional<Time> last_reading;
  std::optional<ProbeResult> loopback;

  void count(const ProbeResult& result, Role role, Time now);
};

// Everything that this node keeps on one of its ports. It outlives the device.
struct LocalPort {
  PortReport report;
  bool present = true;
  // Of a port that is known only from a stored fault: with this many others, it has been replaced.
  size_t replaced_at = SIZE_MAX;
  PortSettings settings;
  std::string default_rail;
  std::string adopted_rail;  // from a peer that has all its NICs

  RecentByPeer<Rate, 15> peer_rates;
  RecentByPeer<int, 15> peer_mtus;
  Counters counters;
  PortConditions conditions;
  TrafficWatch traffic;
  Budget budget;
  PortStatistics statistics;
  PortGpu gpu;
  PortView view;

  bool hides_traffic() const {
    return report.port.has_virtual_functions && !settings.ignore_virtual_functions;
  }
  const PortId& id() const { return report.port.id; }
  // Works out the conditions and the view afresh. What is usual is known once `quorum` peers have told.
  void reassess(size_t quorum, Connection connection, Time now);
  // Says whether that calls for a reassessment.
  bool learn_from(const std::string& peer, const PortView& theirs, bool peer_has_more_ports);

 private:
  std::optional<Problem> why_unusable(Connection connection) const;
  std::optional<Problem> worst_condition() const;

  bool usual_known_ = false;
};

}  // namespace fabricprobe
