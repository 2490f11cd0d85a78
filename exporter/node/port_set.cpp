#include "exporter/node/port_set.hpp"

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

bool same_hardware(const Port& a, const Port& b) {
  if (a.id.number != b.id.number) return false;
  return a.pci_address.empty() ? !a.netdev.empty() && a.netdev == b.netdev : a.pci_address == b.pci_address;
}

size_t place_of(const Fault& fault) { return parse_number<size_t>(fault.rail).value_or(SIZE_MAX); }

}  // namespace

LocalPort* PortSet::find(const PortId& id) {
  const auto found = std::ranges::find(ports_, id, &LocalPort::id);
  return found == ports_.end() ? nullptr : &*found;
}

void PortSet::configure(PortsConfig config, size_t peers, Connection connection, Time now) {
  connection_ = connection;
  config_ = std::move(config);
  // One peer's word is enough only where there is no other.
  quorum_ = std::clamp<size_t>(peers, 1, 2);
  std::erase_if(ports_, [&](const LocalPort& port) {
    return !config_.select.matches(port.id().device, port.id().number);
  });
  for (auto& port : ports_) {
    const auto old = std::exchange(port.settings, config_.settings_for(port.id()));
    if (old.expected_rate != port.settings.expected_rate) port.conditions.withdraw(Reason::low_rate);
    if (old.expected_mtu != port.settings.expected_mtu) port.conditions.withdraw(Reason::low_mtu);
  }
  reassess_all(now);
}

void PortSet::update(std::span<const PortReport> selected, std::span<const PortId> left_out, Time now) {
  const auto report_of = [&](const LocalPort& port) {
    return std::ranges::find(selected, port.id(),
                             [](const PortReport& r) -> const PortId& { return r.port.id; });
  };
  for (auto& port : ports_) port.present = report_of(port) != selected.end();
  left_out_.assign(left_out.begin(), left_out.end());
  for (const auto& report : selected) {
    auto* port = find(report.port.id);
    if (port == nullptr) {
      port = &ports_.emplace_back();
      port->settings = config_.settings_for(report.port.id);
    }
    port->report = report;
  }
  drop_ports_not_missing();
  // While a NIC is missing, the others keep their places and so their rails.
  const bool complete = std::ranges::all_of(ports_, &LocalPort::present);
  if (complete && !std::ranges::is_sorted(ports_, {}, report_of)) std::ranges::sort(ports_, {}, report_of);
  reassess_all(now);
}

// A port that is left out now, or whose hardware is there under another name or in another slot.
void PortSet::drop_ports_not_missing() {
  const size_t present = std::ranges::count_if(ports_, &LocalPort::present);
  for (auto port = ports_.begin(); port != ports_.end();) {
    const auto renamed = [&](const LocalPort& other) {
      return other.present && same_hardware(port->report.port, other.report.port);
    };
    const bool accounted_for = std::ranges::find(left_out_, port->id()) != left_out_.end() ||
                               std::ranges::any_of(ports_, renamed) || present >= port->replaced_at;
    if (port->present) port->replaced_at = SIZE_MAX;
    port = !port->present && accounted_for ? ports_.erase(port) : port + 1;
  }
}

// In its old place, so that the others keep their rails.
LocalPort& PortSet::add_missing(const Fault& fault) {
  auto& port =
      *ports_.emplace(ports_.begin() + static_cast<ptrdiff_t>(std::min(place_of(fault), ports_.size())));
  port.report.port = {.id = fault.port, .pci_address = fault.pci_address};
  port.settings = config_.settings_for(fault.port);
  port.adopted_rail = fault.rail;
  port.present = false;
  if (fault.ports_of_node > 0) port.replaced_at = fault.ports_of_node;
  return port;
}

std::vector<Fault> PortSet::restore(std::vector<Fault> faults, Time now) {
  std::erase_if(faults, [this](const Fault& fault) {
    if (fault.port.device.empty()) return false;
    const auto* port = find(fault.port);
    // The kernel numbers the NICs that it finds, so a name may have passed to the next one.
    if (port != nullptr)
      return !fault.pci_address.empty() && port->report.port.pci_address != fault.pci_address;
    return !config_.select.matches(fault.port.device, fault.port.number) ||
           (fault.ports_of_node == 0 && fault.reason != Reason::port_missing);
  });
  std::ranges::stable_sort(faults, {}, place_of);
  for (const auto& fault : faults) {
    if (fault.port.device.empty()) continue;
    auto* port = find(fault.port);
    (port != nullptr ? *port : add_missing(fault)).conditions.restore(fault, now);
  }
  drop_ports_not_missing();
  reassess_all(now);
  return faults;
}

void PortSet::reassess_all(Time now) {
  for (size_t i = 0; i < ports_.size(); ++i) {
    auto& port = ports_[i];
    if (const auto rail = std::to_string(i); std::exchange(port.default_rail, rail) != rail && port.present)
      port.adopted_rail.clear();
    port.conditions.count_on(false);
    reassess(port, now);
  }
  const auto cabled =
      std::ranges::count_if(ports_, [](const LocalPort& port) { return port.conditions.cabled(); });
  const auto never_active = std::ssize(ports_) - cabled;
  unnamed_shortage_ = static_cast<int>(std::max<ptrdiff_t>(config_.expected_count.value_or(0) - cabled, 0));
  // With more dark ports than are wanted, there is no telling which of them should have a cable.
  if (never_active == 0 || never_active > unnamed_shortage_) return;
  unnamed_shortage_ -= static_cast<int>(never_active);
  for (auto& port : ports_) {
    port.conditions.count_on(true);
    reassess(port, now);
  }
}

std::optional<Problem> PortSet::unnamed_shortage() const {
  if (unnamed_shortage_ == 0) return std::nullopt;
  return Problem{Reason::port_missing, fmt::format("{} of {} expected ports not active", unnamed_shortage_,
                                                   config_.expected_count.value_or(0))};
}

}  // namespace fabricprobe
