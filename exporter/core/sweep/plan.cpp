#include "exporter/core/sweep/plan.hpp"

#include <map>
#include <ranges>

#include "exporter/core/schedule/tournament.hpp"
#include "exporter/core/verdict/pairing.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr double kMostLinks = 20e6;
// After the first, they are only for the ports that have not passed yet.
constexpr size_t kCoverRounds = 4;

// A port that nobody expects to work is left out, unless its opposite number does.
bool is_dark(const PortView& port) {
  return port.unusable &&
         (port.unusable->reason == Reason::not_active || port.unusable->reason == Reason::unsupported);
}

std::optional<uint8_t> port_named(const NodeView& node, const std::string& name) {
  const auto found = std::ranges::find_if(node.ports, [&](const PortView& port) {
    return lower(port.id.device) == name || lower(to_string(port.id)) == name;
  });
  return found == node.ports.end() ? std::nullopt : std::optional<uint8_t>(found - node.ports.begin());
}

}  // namespace

// Ports of one card are functions of one PCI device, or ports of one RDMA device.
std::string card_of(const PortView& port) {
  return port.pci_address.empty() ? port.id.device : port.pci_address.substr(0, port.pci_address.rfind('.'));
}

Result<SweepPlan> SweepPlan::make(std::vector<Participant> participants, SweepShape shape) {
  SweepPlan plan;
  size_t most_ports = 1;
  for (size_t i = 0; i < participants.size(); ++i) {
    const auto& view = participants[i].view;
    (participants[i].known_good ? plan.known_good_ : plan.fresh_).push_back(i);
    most_ports = std::max(most_ports, participants[i].ports.size());
    for (const auto& cable : shape.cabled) {
      const std::array ends{cable.from, cable.to};
      for (const auto& name : std::views::join(ends)) {
        if (!port_named(view, name))
          return error("the pairs file names {}, which {} does not have", name, view.label);
      }
    }
  }
  const size_t fresh = plan.fresh_.size();
  const size_t good = plan.known_good_.size();
  if (good > 0) {
    plan.pair_rounds_ = shape.quick ? (fresh + good - 1) / good : std::max(fresh, good);
  } else {
    // With an odd number of hosts, a quick check needs a second round for the one that had the bye.
    plan.pair_rounds_ = std::min(Tournament(fresh).rounds(), shape.quick ? 1 + fresh % 2 : fresh);
  }
  if (shape.cover) {
    plan.pair_rounds_ = fresh > 1 ? kCoverRounds : 0;
    std::ranges::stable_sort(plan.fresh_, {}, [&](size_t i) {
      const auto& ports = participants[i].view.ports;
      return ports.empty() ? "" : ports.front().neighbor.value_or(SwitchPort()).name;
    });
  }
  if (!shape.cabled.empty()) plan.pair_rounds_ = 0;
  plan.loopback_ = shape.loopback || !shape.cabled.empty();

  const auto per_round = static_cast<double>(participants.size() * most_ports *
                                             (shape.cross_rail ? most_ports : 1) * shape.kinds.size());
  if (per_round * static_cast<double>(plan.pair_rounds_) > kMostLinks) {
    return error("that is over {} million links; use --cover, --quick, --against or fewer operations",
                 kMostLinks / 1e6);
  }
  plan.participants_ = std::move(participants);
  plan.shape_ = std::move(shape);
  return plan;
}

// Hosts next to each other mostly share their leaves, so their flows do not collide.
std::vector<SweepPlan::Pair> SweepPlan::neighbours(size_t round) const {
  const size_t distance = 1 + round / 2;
  std::vector<Pair> pairs;
  for (size_t i = 0; i + distance < fresh_.size(); ++i) {
    if (i / distance % 2 == round % 2) pairs.emplace_back(fresh_[i], fresh_[i + distance]);
  }
  return pairs;
}

std::vector<SweepPlan::Pair> SweepPlan::pairs(size_t round) const {
  if (shape_.cover && round < pair_rounds_) return neighbours(round);
  std::vector<Pair> pairs;
  const Tournament tournament(fresh_.size());
  for (size_t i = 0; i < fresh_.size(); ++i) {
    if (round == pair_rounds_) {
      pairs.emplace_back(fresh_[i], fresh_[i]);
    } else if (const size_t good = known_good_.size(); good > 0) {
      const size_t turn = shape_.quick ? i - round * good : (i + round) % pair_rounds_;
      if (turn < good) pairs.emplace_back(fresh_[i], known_good_[turn]);
    } else if (const auto partner = tournament.partner(i, round); partner && *partner > i) {
      const bool had_the_bye = !tournament.partner(i, 0) || !tournament.partner(*partner, 0);
      if (!shape_.quick || round == 0 || had_the_bye) pairs.emplace_back(fresh_[i], fresh_[*partner]);
    }
  }
  return pairs;
}

std::vector<PlannedMeeting::Link> SweepPlan::links(const Pair& pair) const {
  const auto& a = participants_[pair.first];
  const auto& b = participants_[pair.second];
  // One address on each host says outright which two ports are meant.
  const bool any_to_any =
      pair.first != pair.second &&
      (shape_.cross_rail || (a.by_address && b.by_address && a.ports.size() == 1 && b.ports.size() == 1));
  const auto match = match_rails(a.view.ports, b.view.ports);
  std::vector<PlannedMeeting::Link> links;
  for (const auto port : a.ports) {
    const bool dark = is_dark(a.view.ports[port]);
    // A port that is cabled straight to another node has no link to this one.
    if (!match[port] && !any_to_any && !dark && !b.by_address && !a.view.ports[port].cabled_directly)
      links.push_back({port, std::nullopt});
    for (const auto peer_port : b.ports) {
      const bool same_rail = match[port] == peer_port;
      const bool peer_dark = is_dark(b.view.ports[peer_port]);
      if (same_rail ? !(dark && peer_dark) : any_to_any && !dark && !peer_dark)
        links.push_back({port, peer_port});
    }
  }
  return links;
}

std::vector<SweepPlan::Batch> SweepPlan::batches(const Pair& pair) const {
  const auto& view = participants_[pair.first].view;
  std::vector<Batch> batches;
  if (!shape_.cabled.empty()) {
    for (const auto& [from, to] : shape_.cabled) {
      for (const bool forward : {true, false}) {
        if (forward || !shape_.bidirectional) batches.emplace_back();
        for (size_t i = 0; i < from.size(); ++i) {
          batches.back().push_back(
              {*port_named(view, (forward ? from : to)[i]), port_named(view, (forward ? to : from)[i])});
        }
      }
    }
    return batches;
  }
  // What shares a name here shares a step. A meeting takes its rail-matched links in turn by itself.
  std::map<std::string, Batch> groups;
  for (const auto& link : links(pair)) {
    std::string name;
    if (shape_.cross_rail || (shape_.bidirectional && !shape_.at_once))
      name = fmt::format("{} {}", link.port, link.peer_port.value_or(0));
    if (shape_.whole_cards && !shape_.at_once) name = card_of(view.ports[link.port]);
    groups[name].push_back(link);
  }
  for (auto& [name, batch] : groups) batches.push_back(std::move(batch));
  return batches;
}

void SweepPlan::add_meetings(SweepStep& step, const Pair& pair, const Batch& batch,
                             const std::optional<TransferKind>& kind) const {
  if (!step.together) return step.meetings.push_back({pair.first, pair.second, kind, batch});
  const auto& ports = participants_[pair.first].view.ports;
  for (const auto& link : batch) {
    const auto sharing = std::ranges::count(batch, card_of(ports[link.port]),
                                            [&](const auto& l) { return card_of(ports[l.port]); });
    step.meetings.push_back({pair.first, pair.second, kind, {link}, static_cast<uint32_t>(sharing)});
    if (shape_.bidirectional && pair.first != pair.second && link.peer_port) {
      step.meetings.push_back(
          {pair.second, pair.first, kind, {{*link.peer_port, link.port}}, static_cast<uint32_t>(sharing)});
    }
  }
}

std::vector<SweepStep> SweepPlan::steps(size_t round) const {
  std::vector<SweepStep> steps;
  const auto round_pairs = pairs(round);
  const bool one_way = round == pair_rounds_ || shape_.bidirectional;
  for (const bool reversed : {false, true}) {
    if (reversed && one_way) break;
    const size_t first = steps.size();
    for (auto pair : round_pairs) {
      if (reversed) std::swap(pair.first, pair.second);
      size_t next = first;
      for (const auto& batch : batches(pair)) {
        for (const auto& kind : shape_.kinds) {
          if (next == steps.size()) steps.emplace_back();
          auto& step = steps[next++];
          step.together = shape_.bidirectional || shape_.whole_cards || shape_.at_once ||
                          (!shape_.cabled.empty() && batch.size() > 1);
          add_meetings(step, pair, batch, kind);
        }
      }
    }
  }
  return steps;
}

}  // namespace fabricprobe
