#include "exporter/core/node/port_set.hpp"

#include <algorithm>

#include "exporter/core/verdict/pairing.hpp"
#include "probe/base/text.hpp"
#include "probe/hardware/inventory.hpp"

namespace fabricprobe {
namespace {

bool same_hardware(const Port& a, const Port& b) {
  if (a.id.number != b.id.number) return false;
  return a.pci_address.empty() ? !a.netdev.empty() && a.netdev == b.netdev : a.pci_address == b.pci_address;
}

// Nodes that are cabled to each other share one subnet with each neighbour, and none with the rest.
bool shares_only_some_subnets(std::span<const PortView> mine, std::span<const PortView> theirs) {
  const auto addressed = [](const PortView& port) { return !port.subnet.empty(); };
  const auto shared = std::ranges::count_if(mine, [&](const PortView& port) {
    return addressed(port) && std::ranges::contains(theirs, port.subnet, &PortView::subnet);
  });
  return shared > 0 && 2 * shared <= std::min(std::ranges::count_if(mine, addressed),
                                              std::ranges::count_if(theirs, addressed));
}

}  // namespace

LocalPort* PortSet::find(const PortId& id) {
  const auto found = std::ranges::find(ports_, id, &LocalPort::id);
  return found == ports_.end() ? nullptr : &*found;
}

LocalPort* PortSet::find(const PortPlace& place) {
  const auto found = std::ranges::find(ports_, place, &LocalPort::place);
  return found == ports_.end() ? nullptr : &*found;
}

bool PortSet::is_left_out(const PortId& id, const std::string& pci_address) const {
  const auto in_that_place = [&](const PortList::Unwatched& port) {
    return PortPlace::of(port.id, port.pci_address) == PortPlace::of(id, pci_address);
  };
  return std::ranges::any_of(list_.left_out, in_that_place) ||
         (id.device != pci_address && !config_.select.matches(id.device, id.number));
}

void PortSet::configure(PortsConfig config, size_t peers, Connection connection, Time now) {
  connection_ = connection;
  config_ = std::move(config);
  peers_ = peers;
  votes_.set_peers(peers);
  std::erase_if(ports_,
                [&](const LocalPort& port) { return is_left_out(port.id(), port.report.port.pci_address); });
  for (auto& port : ports_) {
    const auto old = std::exchange(port.settings, config_.settings_for(port.id()));
    if (old.expected_rate != port.settings.expected_rate) port.conditions.withdraw(Reason::low_rate);
    if (old.expected_mtu != port.settings.expected_mtu) port.conditions.withdraw(Reason::low_mtu);
  }
  reassess_all(now);
}

void PortSet::update(const PortList& list, Time now) {
  list_ = {{}, list.left_out, list.bare_functions, list.fabric_kinds};
  take_reports(list.selected);
  share_cables();
  reassess_all(now);
}

void PortSet::take_reports(std::span<const PortReport> selected) {
  for (auto& port : ports_) port.present = false;
  for (const auto& report : selected) {
    auto* port = find(report.port.id);
    // The kernel numbers the NICs that it finds, so a name may have passed to the next one.
    if (auto* old = port != nullptr ? &port->report.port : nullptr;
        old != nullptr && !old->pci_address.empty() && !report.port.pci_address.empty() &&
        old->pci_address != report.port.pci_address) {
      old->id.device = old->pci_address;
      port = nullptr;
    }
    if (port == nullptr) {
      port = &ports_.emplace_back();
      port->settings = config_.settings_for(report.port.id);
    }
    port->report = report;
    port->present = true;
    port->replaced_at = SIZE_MAX;
  }

  // Those whose hardware is here under another name.
  for (auto old = ports_.begin(); old != ports_.end();) {
    const auto heir = std::ranges::find_if(ports_, [&](const LocalPort& port) {
      return !old->present && port.present && same_hardware(old->report.port, port.report.port);
    });
    if (heir != ports_.end()) {
      heir->was_active |= old->was_active || old->seen_active;
      heir->view.reached = old->view.reached;
    }
    old = heir != ports_.end() ? ports_.erase(old) : old + 1;
  }

  // An absent port keeps its place, so that the others keep their rails.
  auto all = std::exchange(ports_, {});
  std::vector<size_t> order;
  order.reserve(selected.size());
  for (const auto& report : selected)
    order.push_back(std::ranges::find(all, report.port.id, &LocalPort::id) - all.begin());
  for (const auto i : order) ports_.push_back(std::move(all[i]));
  for (size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::contains(order, i)) continue;
    auto& place = add_absent(all[i].id(), all[i].report.port.pci_address, i);
    place = std::move(all[i]);
  }
}

void PortSet::share_cables() {
  for (auto& port : ports_) {
    if (const auto* first = find(port.report.cable); first != nullptr && port.present)
      port.traffic = first->traffic;
  }
}

// Among the others by its PCI address, or else at `place`. It goes by that address if its name is taken.
LocalPort& PortSet::add_absent(const PortId& name, const std::string& pci_address, size_t place) {
  const auto comes_after = [&](const LocalPort& port) {
    const auto& other = port.report.port.pci_address;
    return other.empty() ||
           std::pair(pci_order(other), port.id().number) > std::pair(pci_order(pci_address), name.number);
  };
  const auto id = find(name) == nullptr ? name : PortId{pci_address, name.number};
  auto& port = *ports_.emplace(pci_address.empty()
                                   ? ports_.begin() + static_cast<ptrdiff_t>(std::min(place, ports_.size()))
                                   : std::ranges::find_if(ports_, comes_after));
  port.report.port = {.id = id, .pci_address = pci_address};
  port.settings = config_.settings_for(id);
  port.present = false;
  return port;
}

std::vector<Fault> PortSet::restore(const StoredState& stored, Time now) {
  const auto is_here = [this](const KnownPort& known) {
    const auto* port =
        known.pci_address.empty() ? find(known.id) : find(PortPlace::of(known.id, known.pci_address));
    return port != nullptr && port->present;
  };
  // The folder may have come with an image that was made on another model.
  const bool other_machine = stored.ports.size() == stored.port_count &&
                             std::ranges::any_of(ports_, &LocalPort::present) &&
                             std::ranges::none_of(stored.ports, is_here);

  std::map<PortId, PortId> names_now;
  auto by_place = stored.ports;
  const auto place_of = [](const KnownPort& known) {
    return parse_number<size_t>(known.rail).value_or(SIZE_MAX);
  };
  std::ranges::stable_sort(by_place, {}, place_of);
  for (const auto& known : by_place) {
    auto* port =
        known.pci_address.empty() ? find(known.id) : find(PortPlace::of(known.id, known.pci_address));
    if (port == nullptr) {
      if (other_machine || is_left_out(known.id, known.pci_address)) continue;
      port = &add_absent(known.id, known.pci_address, place_of(known));
      if (stored.port_count > 0) port->replaced_at = stored.port_count;
    } else if (!port->present && find(known.id) == nullptr) {
      port->report.port.id = known.id;
    }
    port->was_active = known.was_active;
    port->peers_had_it = known.peers_have_it;
    port->view.reached = known.reached;
    if (peers_ > 0) port->stored_rail = known.rail;
    names_now[known.id] = port->id();
  }
  for (const auto& known : by_place) {
    if (!names_now.contains(known.id) || !names_now.contains(known.twin)) continue;
    auto& port = *find(names_now[known.id]);
    auto& twin = *find(names_now[known.twin]);
    if (port.present != twin.present)
      (port.present ? twin : port).traffic = (port.present ? port : twin).traffic;
  }

  std::vector<Fault> faults;
  for (auto fault : stored.faults) {
    if (!fault.port.device.empty()) {
      if (!names_now.contains(fault.port)) continue;
      fault.port = names_now[fault.port];
      auto& port = *find(fault.port);
      port.conditions.restore(fault, now);
      if (is_outage(fault.reason)) port.accused_since.reset();
    }
    faults.push_back(std::move(fault));
  }
  reassess_all(now);
  return faults;
}

std::vector<KnownPort> PortSet::known_ports() const {
  std::vector<KnownPort> known;
  for (const auto& port : ports_) {
    const bool by_peers = votes_.complete() && !votes_.tallies().empty()
                              ? votes_.expectation(port.place()).level == Expected::yes
                              : port.peers_had_it;
    const bool was_active = port.was_active || port.seen_active;
    const auto& first_on_cable = *std::ranges::find(ports_, port.traffic, &LocalPort::traffic);
    if (port.present || was_active || by_peers || port.conditions.counted_on())
      known.push_back({port.id(), port.report.port.pci_address,
                       port.view.rail_declared ? port.default_rail : port.view.rail, was_active, by_peers,
                       port.view.reached, &first_on_cable == &port ? PortId() : first_on_cable.id()});
  }
  return known;
}

bool PortSet::learn_from(const NodeView& peer, std::span<const PortView> own_views, Time now) {
  bool changed = false;
  if (!shares_few_subnets_) changed = shares_few_subnets_ = shares_only_some_subnets(own_views, peer.ports);
  const auto match = match_rails(own_views, peer.ports);
  std::vector<const PortView*> present;
  present.reserve(ports_.size());
  for (size_t i = 0; i < match.size(); ++i) {
    if (match[i]) changed |= ports_[i].learn_from(peer.name, peer.ports[*match[i]], peer.ports.size());
    if (ports_[i].present) present.push_back(&ports_[i].view);
  }
  changed |= votes_.learn(peer.name, present, peer.ports);
  if (changed) reassess_all(now);
  return changed;
}

bool PortSet::learn_from(const ProbeResult& result, Role role, Time now) {
  auto& port = *find(result.ends[role].port);
  bool changed = port.learn_from(result, role);
  if (result.ratio() > 1.0 && *result.bandwidth > port.highest_reading * 1.01) {
    const auto like = [](const LocalPort& p) {
      return std::tie(p.report.port.model, p.report.port.rate, p.report.port.pcie_capable);
    };
    for (auto& other : ports_) {
      if (like(other) == like(port))
        other.highest_reading = std::max(other.highest_reading, *result.bandwidth);
    }
    changed = true;
  }
  if (changed) reassess_all(now);
  return changed;
}

bool PortSet::review(Time now) {
  if (now < review_at_) return false;
  reassess_all(now);
  return true;
}

void PortSet::survey_done(Time now) {
  votes_.survey_done();
  reassess_all(now);
}

void PortSet::reassess_all(Time now) {
  review_at_ = Time::max();
  update_absent_ports();
  for (auto& port : ports_) judge_presence(port, now);
  apply_expected_count();
  // Beside a subnet that several peers share, one that none shares is routed.
  const bool has_switch =
      peers_ < 2 ||
      std::ranges::any_of(ports_, [](const LocalPort& port) { return port.subnet_peers.size() > 1; });
  // Without a PCI address, the place of a port that this node has never had is a guess.
  const auto placed = std::ranges::count_if(ports_, [](const LocalPort& port) {
    return port.present || port.seen_active || port.was_active || !port.report.port.pci_address.empty();
  });
  for (size_t i = 0; i < ports_.size(); ++i) {
    const auto sharers = ports_[i].subnet_peers.size();
    ports_[i].cabled_directly = shares_few_subnets_ && (sharers == 1 || (sharers == 0 && !has_switch));
    ports_[i].default_rail = std::to_string(i);
    ports_[i].ports_of_node = placed;
    reassess(ports_[i], now);
  }
}

}  // namespace fabricprobe
