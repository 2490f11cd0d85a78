#include "exporter/core/sweep/coverage.hpp"

#include "exporter/core/diagnosis/cable_inquiry.hpp"

namespace fabricprobe {
namespace {

// A search can miss, since switches limit their ICMP.
constexpr uint8_t kMostAims = 6;

}  // namespace

Coverage::Coverage(CheckResults& findings, std::span<const Participant> participants,
                   std::shared_ptr<const SwitchAddresses> switches, uint64_t seed)
    : findings_(findings),
      participants_(participants),
      switches_(std::move(switches)),
      graph_(*switches_),
      random_(seed),
      aims_(graph_.ways().size()) {
  findings_.cable_directions = graph_.ways().size();
}

std::vector<Task> Coverage::traces_after(std::span<const ProbeResult> results) const {
  std::vector<Task> traces;
  for (const auto& result : results) {
    // A READ's data takes the way back.
    if (!result.routed || result.skipped() ||
        result.ability(Role::initiator).direction() == Direction::receive || is_complete())
      continue;
    const auto& [near, far] = result.ends.items;
    traces.push_back(cable_check({near.port, far.node, far.port}, result.flow_label, near.node,
                                 TracePlan{.asks_twice = false}));
  }
  return traces;
}

Coverage::Passes Coverage::passes() const {
  Passes passes;
  for (const auto& link : findings_.links) {
    if (!link.passed()) continue;
    passes.emplace(link.host, link.port, link.transfer, Role::initiator);
    passes.emplace(link.peer, link.peer_port, link.transfer, Role::responder);
  }
  return passes;
}

std::vector<PlannedMeeting> Coverage::scouts(const std::optional<TransferKind>& kind) {
  std::vector<PlannedMeeting> scouts;
  if (is_complete() || participants_.size() < 2) return scouts;
  const auto passed = passes();
  for (size_t i = 0; i < participants_.size(); ++i) {
    PlannedMeeting scout{i, (i + 1 + random_.next() % (participants_.size() - 1)) % participants_.size()};
    scout.flow_label = flow_label_from(random_.next());
    for (const auto port : participants_[i].ports) {
      const auto has_passed = [&](Role role) {
        return passed.contains({participants_[i].host, port, kind, role});
      };
      // A bond spreads a probe over many labels.
      if (std::ranges::all_of(values_of<Role>(), has_passed) &&
          participants_[i].view.ports[port].bond_members <= 1 && !leaf_of_.contains({i, port}))
        scout.links.push_back({port});
    }
    if (!scout.links.empty()) scouts.push_back(std::move(scout));
  }
  return scouts;
}

void Coverage::record_leaves(const PlannedMeeting& scout, std::span<const ProbeResult> traces) {
  const auto& ports = participants_[scout.initiator].view.ports;
  for (const auto& trace : traces) {
    const auto port = std::ranges::find(ports, trace.ends[Role::initiator].port, &PortView::id);
    const auto uplink = trace.hops.size() < 2 ? std::nullopt : graph_.way_to(trace.hops[1]);
    if (uplink && port != ports.end())
      leaf_of_[{scout.initiator, static_cast<uint8_t>(port - ports.begin())}] = graph_.ways()[*uplink].from;
  }
}

void Coverage::record_route(const Hops& hops) {
  for (const auto& hop : hops) {
    if (graph_.way_to(hop)) findings_.directions_covered.insert(hop);
  }
}

void Coverage::keep_what_is_lacking(std::vector<SweepStep>& round) const {
  const auto passed = passes();
  std::set<uint32_t> met;
  for (const auto& link : findings_.links) met.insert({link.host, link.peer});
  const auto is_wanted = [&](const PlannedMeeting& meeting, const PlannedMeeting::Link& link) {
    if (!met.contains(participants_[meeting.initiator].host) ||
        !met.contains(participants_[meeting.responder].host))
      return true;
    const auto lacks = [&](Seat seat, Role role) {
      return !passed.contains({participants_[seat.participant].host, seat.port, meeting.transfer, role});
    };
    const auto is_usable = [&](Seat seat) {
      return !participants_[seat.participant].view.ports[seat.port].unusable;
    };
    if (!link.peer_port) return false;
    const Seat near{meeting.initiator, link.port};
    const Seat far{meeting.responder, *link.peer_port};
    return is_usable(near) && is_usable(far) && (lacks(near, Role::initiator) || lacks(far, Role::responder));
  };
  for (auto& step : round) step.keep_links(is_wanted);
}

std::vector<Coverage::Aim> Coverage::next_aims(const std::optional<TransferKind>& kind) {
  Round round;
  for (const auto& [seat, leaf] : leaf_of_) round.leaves[leaf].senders.push_back(seat);
  for (auto& [number, leaf] : round.leaves) {
    std::ranges::rotate(leaf.senders,
                        leaf.senders.begin() + static_cast<ptrdiff_t>(random_.next() % leaf.senders.size()));
    leaf.receivers = leaf.senders;
  }
  const auto& ways = graph_.ways();
  for (uint32_t way = 0; way < ways.size(); ++way)
    round.wanted.push_back(!is_covered(ways[way]) && aims_[way] < kMostAims);

  // Uplinks first, since each of their probes can take a downlink along.
  std::vector<Aim> aims;
  for (const bool uplinks : {true, false}) {
    for (uint32_t way = 0; way < ways.size(); ++way) {
      if (!round.wanted[way] || round.leaves.contains(ways[way].from) != uplinks) continue;
      if (auto aim = aim_at(way, round)) aims.emplace_back(std::move(*aim)).meeting.transfer = kind;
    }
  }
  return aims;
}

// From the nearest leaf, since each switch on the way multiplies the labels to be searched.
std::optional<Coverage::Aim> Coverage::aim_at(uint32_t way, Round& round) {
  const auto& [from, to, address] = graph_.ways()[way];
  std::vector<std::pair<uint16_t, Switch>> sources;
  for (const auto& [source, leaf] : round.leaves) {
    const auto& reach = graph_.reach_from(source);
    if (reach[to].cables == reach[from].cables + 1) sources.emplace_back(reach[from].cables, source);
  }
  std::ranges::sort(sources);
  for (const auto& [distance, source] : sources) {
    auto& senders = round.leaves[source].senders;
    if (distance > sources.front().first) break;
    const auto target = senders.empty() ? std::nullopt : destination(source, way, round);
    if (!target) continue;
    auto& receivers = round.leaves[*target].receivers;
    const auto sender = senders.back();
    const auto receiver = receivers.back();
    senders.pop_back();
    receivers.pop_back();

    // On the way down one switch would have to answer for every label. It is enough to reach the switch
    // above, unless parallel cables leave it.
    const auto& reach = graph_.reach_from(source);
    const bool goes_down = 2 * distance >= reach[*target].cables;
    auto search = goes_down && aims_[way] < kMostAims / 2
                      ? TracePlan{distance, graph_.ways()[reach[from].last_way].address}
                      : TracePlan{distance + 1U, address};
    ++aims_[way];
    round.wanted[way] = false;
    return Aim{{sender.participant, receiver.participant, std::nullopt, {{sender.port, receiver.port}}},
               std::move(search)};
  }
  return std::nullopt;
}

// A leaf whose shortest route from `source` can take that way.
std::optional<Coverage::Switch> Coverage::destination(Switch source, uint32_t way, Round& round) {
  const auto beyond = graph_.ways()[way].to;
  const auto& reach = graph_.reach_from(source);
  const auto suits = [&](Switch number) {
    const auto leaf = round.leaves.find(number);
    return leaf != round.leaves.end() && !leaf->second.receivers.empty() &&
           leaf->second.receivers.back().participant != round.leaves[source].senders.back().participant &&
           reach[number].cables == reach[beyond].cables + graph_.reach_from(number)[beyond].cables;
  };
  for (const auto onward : graph_.ways_from(beyond)) {
    if (!round.wanted[onward] || !suits(graph_.ways()[onward].to)) continue;
    round.wanted[onward] = false;
    return graph_.ways()[onward].to;
  }
  std::optional<Switch> roomiest;
  for (const auto& [number, leaf] : round.leaves) {
    if ((!roomiest || leaf.receivers.size() > round.leaves[*roomiest].receivers.size()) && suits(number))
      roomiest = number;
  }
  return roomiest;
}

void Coverage::list_missed(const std::optional<TransferKind>& kind) {
  std::set<std::pair<uint32_t, uint8_t>> listed;
  std::map<std::string, uint32_t> working_rails;  // each with a host
  for (const auto& link : findings_.links) {
    listed.insert({{link.host, link.port}, {link.peer, link.peer_port}});
    if (link.passed()) working_rails.emplace(findings_.hosts[link.host].ports[link.port].rail, link.host);
  }
  for (const auto& participant : participants_) {
    for (const auto port : participant.ports) {
      const auto& view = participant.view.ports[port];
      const auto peer = working_rails.find(view.rail);
      if (!view.unusable || peer == working_rails.end() || listed.contains({participant.host, port}))
        continue;
      findings_.links.push_back({.host = participant.host,
                                 .peer = peer->second,
                                 .port = port,
                                 .transfer = kind,
                                 .reason = Reason::not_active,
                                 .caused_by = Role::initiator});
    }
  }
  for (const auto& way : graph_.ways()) {
    if (!is_covered(way))
      findings_.directions_missed.push_back(
          describe(Cable::between("", way.address, true, true, *switches_)));
  }
}

}  // namespace fabricprobe
