#include "exporter/core/node/local_port.hpp"

#include "exporter/core/verdict/expected_rate.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostPkeysTold = 32;
// A reading this far above a limit shows that the limit is wrong.
constexpr double kWellAbove = 1.15;
constexpr size_t kPeersToShowIsolation = 2;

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
    if (is_loopback && !result.skipped()) {
      loopback = result;
      loopback_failures = result.passed() ? 0 : loopback_failures + 1;
    }
  }
  if (result.passed()) passed[result.ability(role).direction()] = true;
  if (!result.bandwidth || !result.expected || is_loopback) return;
  last_reading = now;
  if (!peer.health.explains(result.ability(other(role)))) {
    const auto ability = result.ability(role);
    ratios[ability.direction()].add(peer.node, *result.ratio());
    if (ability.memory() == Memory::host)
      levels[index_of(ability.direction())].add(*result.ratio(), result.pass_ratio);
  }
}

std::optional<LatestReading> LocalPort::latest_reading() const {
  std::optional<LatestReading> latest;
  if (!active()) return latest;
  for (const auto source : values_of<Source>()) {
    std::optional<LatestReading> worse;
    for (const auto direction : {Direction::transmit, Direction::receive}) {
      auto reading = source == Source::job ? job_traffic.reading(direction)
                                           : spot_checks.records[index_of(direction)].reading();
      if (source == Source::transfer) {
        const auto ratio = statistics.ratios[direction].median();
        reading = ratio ? std::optional(Reading{*ratio, *statistics.last_reading}) : std::nullopt;
      }
      if (!reading) continue;
      if (!worse) worse = {*reading, source};
      worse = {{std::min(worse->ratio, reading->ratio), std::max(worse->at, reading->at)}, source};
    }
    if (worse && (!latest || worse->at > latest->at)) latest = worse;
  }
  return latest;
}

std::optional<Problem> LocalPort::worst_condition() const {
  for (const auto reason :
       {Reason::port_missing, Reason::port_down, Reason::nic_error, Reason::low_rate, Reason::pcie}) {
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
  if (lent) return Problem{Reason::lent, name + " is lent to a pod or a virtual machine"};
  if (!present)
    return Problem{conditions.has(Reason::port_missing) ? Reason::port_missing : Reason::not_active,
                   name + " is gone"};
  if (!port.status.state && report.setup) return report.setup;
  if (auto why = why_unsupported(port, connection)) return Problem{Reason::unsupported, name + " is " + *why};
  if (!port.status.active()) {
    return Problem{conditions.has(Reason::port_down) ? Reason::port_down : Reason::not_active,
                   name + " is not active"};
  }
  return report.setup;
}

// A node that lacks a NIC would number the rest differently, so it goes by its peers if most have more ports.
std::string LocalPort::usual_rail() const {
  auto votes = peer_rails.sorted();
  if (votes.empty()) return stored_rail.empty() ? default_rail : stored_rail;
  const auto all = votes.size();
  std::erase_if(votes, [this](const auto& vote) { return vote.second <= ports_of_node; });
  return 2 * votes.size() > all ? votes[votes.size() / 2].first : default_rail;
}

Attempt<TraceOrder> LocalPort::trace_order(const PortView& to) const {
  const auto gid = choose_gid(report.port.gids, settings.gid);
  const auto address = to.addresses.empty() ? std::nullopt : parse_address(to.addresses.front());
  if (!gid || !address) return problem(Reason::unsupported, "one of the two ports has no IP address");
  return TraceOrder{*gid, *address, settings.traffic_class};
}

bool LocalPort::understates_rate() const {
  return !settings.expected_rate && report.port.rate && highest_reading > *report.port.rate * kWellAbove;
}

std::optional<Capacity> LocalPort::capacity(Rate line_rate, int mtu) const {
  // Each generation of links doubles the rate.
  while (understates_rate() && highest_reading > line_rate * kWellAbove) line_rate = line_rate * 2;
  auto capacity = capacity_of(report.port, choose_gid(report.port.gids, settings.gid), line_rate, mtu);
  if (capacity.pcie && highest_reading > *capacity.pcie * kWellAbove) capacity.pcie.reset();
  if (capacity.actual && highest_reading > *capacity.actual * kWellAbove && !view.condition)
    capacity.actual.reset();
  return capacity;
}

std::optional<Problem> LocalPort::isolation(size_t peers) const {
  const auto needed = view.reached.empty() ? kPeersToShowIsolation : PeerVotes::kSurveySize;
  return obstacle_peers.size() >= std::min(peers, needed) ? obstacle : std::nullopt;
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
  const bool nic_fails = present && report.setup && report.setup->reason == Reason::nic_error;
  if (nic_fails || !present || report.tested)
    conditions.set(Reason::nic_error,
                   nic_fails ? std::optional(Evidence{.detail = report.setup->detail}) : std::nullopt);

  view.id = port.id;
  view.rail_declared = !settings.rail.empty();
  view.rail = view.rail_declared ? settings.rail : usual_rail();
  view.link_layer = port.link_layer;
  // A port that goes down loses its address, and must still be found on its rail.
  if (!report.subnet.empty()) view.subnet = report.subnet;
  view.cabled_directly = cabled_directly && !view.subnet.empty();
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
  if (line_rate && intended_mtu && !rate.in_doubt) view.capacity = capacity(*line_rate, *intended_mtu);
}

bool LocalPort::learn_from(const ProbeResult& result, Role role) {
  const auto& peer = result.ends[other(role)];
  const bool was_blocked = obstacle.has_value();
  if (result.has(Reason::never_reached) || result.has(Reason::rail_unmatched) ||
      result.has(Reason::address_mismatch)) {
    if (!result.ends[role].port.device.empty() && result.purpose != Purpose::check) {
      // A peer of another model has no port for this one, which says less than a port that did not answer.
      if (!obstacle || !result.has(Reason::rail_unmatched)) obstacle = result.problem;
      obstacle_peers.add(peer.node, 0);
    }
    return result.has(Reason::never_reached);
  }
  if (!result.reached && !result.partly_reached && !result.has(Reason::mtu)) return false;
  obstacle.reset();
  if (was_blocked) obstacle_peers = {};
  const bool is_new =
      view.reached.size() < kMostKindsReached && !std::ranges::contains(view.reached, peer.kind);
  if (is_new) view.reached.push_back(peer.kind);
  return is_new || was_blocked;
}

bool LocalPort::learn_from(const std::string& peer, const PortView& theirs, size_t ports_of_peer) {
  peer_rails.add(peer, {theirs.rail, ports_of_peer});
  bool adopts = !view.rail_declared && theirs.rail != view.rail && usual_rail() != view.rail;
  if (!view.subnet.empty() && theirs.subnet == view.subnet && subnet_peers.size() < 2) {
    const auto before = subnet_peers.size();
    subnet_peers.add(peer, 0);
    adopts |= subnet_peers.size() != before;
  }
  if (theirs.model != view.model) return adopts;
  for (size_t i = 0; i < statistics.levels.size(); ++i) statistics.levels[i].add_peer(peer, theirs.level[i]);
  if (theirs.rate) peer_rates.add(peer, *theirs.rate);
  if (theirs.mtu) peer_mtus.add(peer, *theirs.mtu);
  // A peer that agrees with a low value is a vote for it.
  return adopts || !usual_known_ || theirs.rate != view.rate || theirs.mtu != view.mtu ||
         conditions.has(Reason::low_rate) || conditions.has(Reason::low_mtu);
}

}  // namespace fabricprobe
