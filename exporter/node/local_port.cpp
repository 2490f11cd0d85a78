#include "exporter/node/local_port.hpp"

#include "exporter/verdict/expected_rate.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostPkeysTold = 32;

}  // namespace

std::optional<std::string> why_unsupported(const Port& port, Connection connection) {
  if (port.transport == Transport::rc) return std::nullopt;
  if (port.transport != Transport::iwarp) return "an EFA or other port without RC queue pairs";
  if (connection == Connection::rdma_cm) return std::nullopt;
  return "an iWARP port, which needs probe.connection: rdma_cm";
}

void PortStatistics::count(const ProbeResult& result, Role role, Time now) {
  const auto& peer = result.ends[other(role)];
  const bool is_loopback = peer.node == result.ends[role].node;
  if (role == Role::initiator) {
    // A light probe whose timed transfer was skipped has still run.
    probes += result.reached || !result.skipped();
    if (result.problem) ++problems[result.problem->reason];
    bytes += result.bytes;
    if (is_loopback && !result.skipped()) loopback = result;
  }
  if (!result.bandwidth || !result.expected || is_loopback) return;
  last_reading = now;
  if (!peer.health.explains(result.aspect(other(role)))) {
    ratios[result.aspect(role).direction()].add(peer.node, *result.bandwidth / *result.expected);
  }
}

std::optional<Problem> LocalPort::worst_condition() const {
  for (const auto reason : {Reason::port_missing, Reason::port_down, Reason::low_rate, Reason::pcie}) {
    if (!conditions.has(reason)) continue;
    const auto& evidence = conditions.faults().at(reason);
    return Problem{reason,
                   evidence.measured && evidence.expected
                       ? fmt::format("{} of {}", to_string(*evidence.measured), to_string(*evidence.expected))
                       : evidence.detail};
  }
  return std::nullopt;
}

std::optional<Problem> LocalPort::why_unusable(Connection connection) const {
  const auto& port = report.port;
  const auto name = to_string(port.id);
  if (!present)
    return Problem{conditions.cabled() ? Reason::port_missing : Reason::not_active, name + " is gone"};
  if (auto why = why_unsupported(port, connection)) return Problem{Reason::unsupported, name + " is " + *why};
  if (!port.status.active()) {
    return Problem{conditions.has(Reason::port_down) ? Reason::port_down : Reason::not_active,
                   name + " is not active"};
  }
  return report.setup;
}

void LocalPort::reassess(size_t quorum, Connection connection, Time now) {
  const auto& port = report.port;
  Usual<Rate> rate{settings.expected_rate};
  if (!rate.value && port.rate) {
    rate =
        Usual<Rate>::of(peer_rates.sorted(),
                        *port.rate * (1.0 * port.bond_members / std::max(port.bond_members_up, 1)), quorum);
  }
  Usual<int> mtu{settings.expected_mtu};
  if (!mtu.value && port.mtu) mtu = Usual<int>::of(peer_mtus.sorted(), *port.mtu, quorum);
  usual_known_ = rate.value && mtu.value;
  conditions.update(present ? &port : nullptr, {rate.value, mtu.value}, now);

  view.id = port.id;
  view.rail_declared = !settings.rail.empty();
  view.rail = view.rail_declared ? settings.rail : adopted_rail.empty() ? default_rail : adopted_rail;
  view.link_layer = port.link_layer;
  // A port that goes down loses its address, and must still be found on its rail.
  if (!report.subnet.empty()) view.subnet = report.subnet;
  view.pci_address = port.pci_address;
  view.pkeys = port.pkeys;
  view.pkeys.resize(std::min(view.pkeys.size(), kMostPkeysTold));
  view.bond_members = port.bond_members;
  view.model = port.model;
  view.rate = settings.expected_rate ? std::nullopt : port.rate;
  view.mtu = settings.expected_mtu || !port.status.active() ? std::nullopt : port.mtu;
  view.unusable = why_unusable(connection);
  view.condition = worst_condition();
  view.numa_node = settings.numa_node ? settings.numa_node : port.numa_node;
  view.addresses.clear();
  for (const auto& address : report.addresses) view.addresses.push_back(to_string(address));

  const auto line_rate = rate.value ? rate.value : port.rate;
  const auto intended_mtu = mtu.value ? mtu.value : port.mtu;
  view.capacity.reset();
  if (line_rate && intended_mtu && !rate.in_doubt) {
    view.capacity = capacity_of(port, choose_gid(port.gids, settings.gid), *line_rate, *intended_mtu);
  }
}

bool LocalPort::learn_from(const std::string& peer, const PortView& theirs, bool peer_has_more_ports) {
  const bool adopts = peer_has_more_ports && !view.rail_declared && theirs.rail != view.rail;
  if (adopts) adopted_rail = theirs.rail;
  if (theirs.model != view.model) return adopts;
  if (theirs.rate) peer_rates.add(peer, *theirs.rate);
  if (theirs.mtu) peer_mtus.add(peer, *theirs.mtu);
  // A peer that agrees with a low value is a vote for it.
  return adopts || !usual_known_ || theirs.rate != view.rate || theirs.mtu != view.mtu ||
         conditions.has(Reason::low_rate) || conditions.has(Reason::low_mtu);
}

}  // namespace fabricprobe
