#include "exporter/report/node_status/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <numeric>

#include "exporter/report/node_status/catalogue.hpp"
#include "exporter/report/node_status/health.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// One invalid UTF-8 byte would make Prometheus drop the whole scrape.
Labels with(Labels labels, std::initializer_list<std::pair<std::string_view, std::string_view>> more) {
  labels.reserve(labels.size() + more.size());
  for (const auto& [name, value] : more) labels.push_back({std::string(name), printable(value)});
  return labels;
}

Labels port_labels(const PortId& port, std::string_view rail) {
  return with({}, {{"device", port.device},
                   {"port", port.device.empty() ? "" : std::to_string(port.number)},
                   {"rail", rail}});
}

Labels with(Labels labels, const std::optional<SwitchPort>& neighbor) {
  return neighbor ? with(std::move(labels), {{"switch", neighbor->name}, {"switch_port", neighbor->port}})
                  : labels;
}

// The series of one scrape. Built afresh each time, so that a series that has lost its subject is gone.
class Scrape {
 public:
  explicit Scrape(const Now& now) : now_(now) {}

  template <typename T>
  void add(const metric::Definition& definition, const Labels& labels, const std::optional<T>& value) {
    if (value) add(definition, labels, *value);
  }
  void add(const metric::Definition& definition, const Labels& labels, Rate rate) {
    add(definition, labels, rate.bytes_per_second);
  }
  void add(const metric::Definition& definition, const Labels& labels, Duration time) {
    add(definition, labels, to_seconds(time));
  }
  void add(const metric::Definition& definition, const Labels& labels, Time at) {
    add(definition, labels, now_.unix_seconds(at));
  }
  void add(const metric::Definition& definition, const Labels& labels, std::integral auto value) {
    add(definition, labels, static_cast<double>(value));
  }
  void add(const metric::Definition& definition, const Labels& labels, double value) {
    const auto [entry, is_new] = positions_.try_emplace(&definition, families_.size());
    if (is_new) {
      families_.push_back({fmt::format("fabricprobe_{}", definition.name), std::string(definition.help),
                           definition.name.ends_with("_total") ? prometheus::MetricType::Counter
                                                               : prometheus::MetricType::Gauge});
    }
    auto& series = families_[entry->second].metric.emplace_back();
    series.label = labels;
    series.counter.value = series.gauge.value = value;
  }

  template <NamedEnum E>
  void add_states(const metric::Definition& definition, const Labels& labels, std::optional<E> current) {
    if (!current) return;
    for (const auto state : values_of<E>())
      add(definition, with(labels, {{"state", name_of(state)}}), state == current);
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  const Now& now_;
  std::map<const metric::Definition*, size_t> positions_;
  std::vector<prometheus::MetricFamily> families_;
};

void add_node(Scrape& scrape, const Overview& overview) {
  const auto& node = overview.node;
  const auto& membership = node.settings().membership;
  scrape.add(metric::kBuildInfo, with({}, {{"version", version()}}), 1);
  scrape.add(metric::kNodeInfo, with({}, {{"node", node.settings().label}}), 1);
  scrape.add(metric::kPorts, {}, node.ports().size());
  if (!overview.why_no_ports.empty())
    scrape.add(metric::kNoPorts, with({}, {{"reason", overview.why_no_ports}}), 1);
  scrape.add(metric::kPeers, {}, membership.has_peers() ? membership.cluster->members().size() - 1 : 0);
  scrape.add(metric::kPaused, {}, node.paused());
  scrape.add(metric::kLeftInService, {}, overview.left_in_service);
  scrape.add(metric::kReloadOk, {}, overview.reload_error.empty());
  scrape.add(metric::kClockOffset, {}, overview.clock_offset);
  scrape.add(metric::kListDiffers, {}, overview.list_differs);
  scrape.add(metric::kSysfsErrors, {}, overview.sysfs_errors);
  scrape.add(metric::kLastScan, {}, overview.last_scan);
}

// The faults of links are among the links' own series.
void add_health(Scrape& scrape, const Health& health) {
  scrape.add_states(metric::kHealth, {}, std::optional(health.state));
  for (const auto& fault : health.findings) {
    if (const auto& cable = fault.cable) {
      scrape.add(metric::kCableFault,
                 with({}, {{"cable", cable->id},
                           {"from", cable->from},
                           {"to", cable->to},
                           {"reason", name_of(fault.reason)},
                           {"rail", fault.rail},
                           {"where", describe(*cable)}}),
                 1);
    }
    if (fault.of_link()) continue;
    auto labels = with(fault.of_host() ? Labels() : port_labels(fault.port, fault.rail),
                       {{"reason", name_of(fault.reason)}});
    labels = with(std::move(labels), fault.neighbor);
    if (fault.warning) {
      scrape.add(fault.of_host() ? metric::kHostWarning : metric::kPortWarning, labels, 1);
      continue;
    }
    labels = with(std::move(labels), {{"direction", name_of(fault.direction)}});
    scrape.add(fault.of_host() ? metric::kHostFault : metric::kPortFault, labels, 1);
    if (fault.of_host()) continue;
    scrape.add(metric::kPortFaultMeasured, labels, fault.evidence.measured);
    scrape.add(metric::kPortFaultExpected, labels, fault.evidence.expected);
  }
}

void add_hardware(Scrape& scrape, const Labels& labels, const LocalPort& local) {
  const auto& port = local.report.port;
  if (local.present ? port.status.state.has_value() : !local.lent)
    scrape.add(metric::kPortUp, labels, local.present && port.status.active());
  if (local.view.neighbor) scrape.add(metric::kPortNeighbor, with(labels, local.view.neighbor), 1);
  scrape.add(metric::kPortFlaps, labels, local.conditions.flaps());
  scrape.add(metric::kPortLastChange, labels, local.conditions.last_change());
  if (!local.present) return;

  scrape.add_states(metric::kPortState, labels, port.status.state);
  scrape.add_states(metric::kPortPhysicalState, labels, port.status.physical_state);
  scrape.add(metric::kPortRate, labels, port.rate);
  if (local.view.capacity) scrape.add(metric::kPortIntendedRate, labels, local.view.capacity->line_rate);
  scrape.add(metric::kPortMtu, labels, port.mtu);
  scrape.add(metric::kPortInfo,
             with(labels, {{"link_layer", port.link_layer ? name_of(*port.link_layer) : ""},
                           {"model", port.model},
                           {"firmware", port.firmware},
                           {"netdev", port.netdev},
                           {"pci_address", port.pci_address},
                           {"numa_node", port.numa_node ? std::to_string(*port.numa_node) : ""}}),
             1);
  if (port.pcie) {
    scrape.add(metric::kPortPcieSpeed, labels, port.pcie->gigatransfers * 1e9);
    scrape.add(metric::kPortPcieLanes, labels, port.pcie->lanes);
  }
  if (port.pcie_capable) {
    scrape.add(metric::kPortPcieMaxSpeed, labels, port.pcie_capable->gigatransfers * 1e9);
    scrape.add(metric::kPortPcieMaxLanes, labels, port.pcie_capable->lanes);
  }
  for (const auto counter : values_of<Counter>()) {
    if (const auto& reading = local.counters[counter]) {
      const auto event = with(labels, {{"event", name_of(counter)}});
      scrape.add(metric::kPortEvents, event, reading->value);
      scrape.add(metric::kPortEventsSaturated, event, reading->saturated);
    }
  }
}

void add_physical_layer(Scrape& scrape, const Labels& labels, const LocalPort& port) {
  const auto& physical = port.conditions.physical();
  if (!port.present || !physical.counters()) return;
  for (const auto& [counter, value] : physical.counters()->events)
    scrape.add(metric::kPortEvents, with(labels, {{"event", name_of(counter)}}), value);
  if (port.active()) scrape.add(metric::kPortRawBitErrors, labels, physical.raw_bit_error_ratio());
  const auto add_pause = [&](Direction direction, const std::vector<PauseTime>& times) {
    if (times.empty()) return;
    scrape.add(metric::kPortPause, with(labels, {{"direction", name_of(direction)}}),
               std::reduce(times.begin(), times.end()) / 1s);
  };
  add_pause(Direction::transmit, physical.counters()->pause_sent);
  add_pause(Direction::receive, physical.counters()->pause_received);
}

void add_readings(Scrape& scrape, const Labels& labels, const LocalPort& port) {
  std::optional<Time> last_spot_check;
  for (const auto direction : {Direction::transmit, Direction::receive}) {
    const auto one_way = with(labels, {{"direction", name_of(direction)}});
    scrape.add(metric::kPortRatio, one_way, port.statistics.ratios[direction].median());
    if (const auto& spot = port.spot_checks.records[index_of(direction)].reading()) {
      scrape.add(metric::kPortSpotRatio, one_way, spot->ratio);
      last_spot_check = std::max(last_spot_check, std::optional(spot->at));
    }
  }
  scrape.add(metric::kPortTimestamp, labels, port.statistics.last_reading);
  scrape.add(metric::kPortSpotTimestamp, labels, last_spot_check);
  if (const auto latest = port.latest_reading()) {
    const auto sourced = with(labels, {{"source", name_of(latest->source)}});
    scrape.add(metric::kPortLatestRatio, sourced, latest->ratio);
    scrape.add(metric::kPortLatestTimestamp, sourced, latest->at);
  }
}

void add_probing(Scrape& scrape, const Labels& labels, const Overview& overview, const LocalPort& port) {
  const auto& statistics = port.statistics;
  if (const auto why = overview.why_not_probed(port)) {
    scrape.add(metric::kPortNotProbed, with(labels, {{"reason", name_of(why->reason)}}), 1);
  }
  const auto failing = overview.node.diagnosis().links().failing_links(port.id());
  for (const auto blame : values_of<Blame>()) {
    scrape.add(metric::kPortFailingLinks, with(labels, {{"blame", name_of(blame)}}), failing[blame]);
  }
  if (statistics.loopback) {
    scrape.add(metric::kLoopbackBandwidth, labels, statistics.loopback->bandwidth);
    scrape.add(metric::kLoopbackPass, labels, statistics.loopback->passed());
  }
  scrape.add(metric::kProbes, labels, statistics.probes);
  scrape.add(metric::kProbeBytes, labels, statistics.bytes);
  scrape.add(metric::kProbeSeconds, labels, statistics.wire_time);
  for (const auto reason : values_of<Reason>()) {
    if (!is_skip(reason) && !is_probe_failure(reason)) continue;
    scrape.add(is_skip(reason) ? metric::kProbesSkipped : metric::kProbeFailures,
               with(labels, {{"reason", name_of(reason)}}), statistics.problems[reason]);
  }
}

void add_gpu(Scrape& scrape, const Labels& labels, const Overview& overview, const LocalPort& port) {
  if (const auto why = overview.why_gpu_not_probed(port))
    scrape.add(metric::kGpuNotProbed, with(labels, {{"reason", name_of(why->reason)}}), 1);
  if (!port.report.gpu) return;
  const auto report = port.gpu.report().value_or(GpuReport{.bus_id = port.report.gpu->gpu});
  scrape.add(metric::kGpuInfo,
             with(labels, {{"gpu", report.bus_id},
                           {"distance", name_of(port.report.gpu->distance)},
                           {"registration", report.registration ? name_of(*report.registration) : ""}}),
             1);
  scrape.add(metric::kGpuCopy, labels, report.copy_rate);
  if (report.slot) scrape.add(metric::kGpuCopyExpected, labels, pcie_rate(*report.slot));
}

void add_link(Scrape& scrape, const Overview& overview, const LinkRow& row) {
  const auto& link = row.link;
  auto labels = with(port_labels(link.port, overview.rail_of(link.port)),
                     {{"peer", overview.node.label_of(link.peer)},
                      {"peer_device", link.peer_port.device},
                      {"peer_port", std::to_string(link.peer_port.number)}});
  if (!link.transfer || link.transfer == overview.node.kinds().front())
    scrape.add(metric::kLinkLatency, labels, row.latency);
  labels = with(std::move(labels),
                {{"operation", operation_name(link.transfer)}, {"memory", memory_name(link.transfer)}});
  scrape.add(metric::kLinkBandwidth, labels, row.bandwidth);
  scrape.add(metric::kLinkExpected, labels, row.expected);
  scrape.add(metric::kLinkPass, labels, row.pass);
  scrape.add(metric::kLinkTimestamp, labels, row.measured_at);
  if (row.fault) {
    scrape.add(metric::kLinkFault,
               with(labels, {{"reason", name_of(row.fault->reason)}, {"blame", name_of(row.fault->blame)}}),
               1);
  }
}

}  // namespace

std::string render_metrics(const Overview& overview, std::span<const LinkRow> links) {
  Scrape scrape(overview.now);
  add_node(scrape, overview);
  add_health(scrape, health_of(overview));
  for (const auto& port : overview.node.ports()) {
    const auto labels = port_labels(port.id(), port.view.rail);
    add_hardware(scrape, labels, port);
    add_physical_layer(scrape, labels, port);
    add_readings(scrape, labels, port);
    add_probing(scrape, labels, overview, port);
    add_gpu(scrape, labels, overview, port);
  }
  for (const auto& row : links) add_link(scrape, overview, row);
  return scrape.text();
}

}  // namespace fabricprobe
