// The part of PortSet that decides which ports should be active.

#include <algorithm>

#include "exporter/core/node/port_set.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// The steady clock counts from the boot. For this long, drivers load and the subnet manager brings links up.
constexpr Time kBootEnds{2min};
// A pod's runtime takes a link down before it moves the NIC, and the link trains again after its return.
constexpr Duration kLoanChangeover = 20s;
// On its way to vfio, a function has no driver until the old one has let go of it.
constexpr Duration kRebinding = 5s;

std::optional<std::string> sign_of_a_cable(const Port& port) {
  const auto& [state, physical_state] = port.status;
  const bool link_is_up =
      state == PortState::init || state == PortState::armed ||
      (port.link_layer == LinkLayer::infiniband &&
       (physical_state == PhysicalState::link_up || physical_state == PhysicalState::training ||
        physical_state == PhysicalState::error_recovery));
  if (link_is_up) return "it has a cable";
  if (port.lid) return fmt::format("it holds LID {}", *port.lid);
  return std::nullopt;
}

}  // namespace

const BareFunction* PortSet::function_of(const LocalPort& port) const {
  const auto found =
      std::ranges::find(list_.bare_functions, port.report.port.pci_address, &BareFunction::pci_address);
  return port.present || found == list_.bare_functions.end() ? nullptr : &*found;
}

bool PortSet::has_failed_driver(const BareFunction& function) const {
  return function.driver.empty() && !function.virtual_function && list_.fabric_kinds.contains(function.kind);
}

Expectation PortSet::expectation_of(const LocalPort& port) const {
  const auto* function = function_of(port);
  auto by_peers = votes_.expectation(port.place());
  const auto with_peers = [&](std::string why) {
    return Expectation{Expected::yes, by_peers.why.empty() ? std::move(why) : why + "; " + by_peers.why};
  };
  const bool had_it = port.seen_active || port.was_active;
  if (function != nullptr && function->driver.empty() && (had_it || has_failed_driver(*function)))
    return with_peers(fmt::format("PCI function {} has no driver", function->pci_address));
  if (port.seen_active) return {Expected::yes};
  if (port.was_active) return {Expected::yes, "it was active before"};
  if (auto sign = port.present ? sign_of_a_cable(port.report.port) : std::nullopt)
    return with_peers(std::move(*sign));
  if (port.peers_had_it && (!votes_.complete() || votes_.tallies().empty()))
    return {Expected::yes, "its peers have it"};
  return by_peers;
}

// Adds a port for each place that should have one, and drops those that nothing speaks for.
void PortSet::update_absent_ports() {
  for (const auto& [place, tally] : votes_.tallies()) {
    const auto& example = tally.example;
    if (find(place) == nullptr && votes_.expectation(place).level != Expected::no)
      add_absent(example.id, example.pci_address, parse_number<size_t>(example.rail).value_or(SIZE_MAX))
          .report.port.link_layer = example.link_layer;
  }
  for (const auto& function : list_.bare_functions) {
    if (has_failed_driver(function) && find(PortPlace{function.pci_address}) == nullptr)
      add_absent({function.pci_address}, function.pci_address);
  }
  const size_t present = std::ranges::count_if(ports_, &LocalPort::present);
  std::erase_if(ports_, [&](const LocalPort& port) {
    return !port.present &&
           (present >= port.replaced_at || is_left_out(port.id(), port.report.port.pci_address) ||
            expectation_of(port).level == Expected::no);
  });
}

void PortSet::judge_presence(LocalPort& port, Time now) {
  port.seen_active |= port.active();
  port.expectation = expectation_of(port);
  auto& [level, why] = port.expectation;

  // A function that is still bound to a driver is not lost. If its netdev has left too, someone has borrowed
  // it.
  const auto* function = function_of(port);
  const bool accused = port.conditions.has(Reason::port_down) || port.conditions.has(Reason::port_missing);
  // A loan takes the link down just before. It is no repair of an older fault, but a move to vfio explains
  // one.
  const bool long_broken = accused && (!port.accused_since || now > *port.accused_since + kLoanChangeover);
  const bool bound =
      function != nullptr && !function->driver.empty() && (!long_broken || function->driver.contains("vfio"));
  const bool lent =
      bound ? !function->has_netdev : port.present && port.report.port.netdev_is_lent && !long_broken;
  if (!accused) port.accused_since = now;
  if (lent != port.lent) port.conditions.pardon_flaps(now - kLoanChangeover);
  if (port.lent && !lent && !long_broken) port.returning_until = now + kLoanChangeover;
  port.lent = lent;
  if (bound && !lent)
    port.expectation = {std::min(level, Expected::perhaps),
                        fmt::format("{} is bound to {}", function->pci_address, function->driver)};

  const bool unbound = function != nullptr && function->driver.empty();
  if (!unbound) port.rebinding_until = Time::max();
  if (unbound) port.rebinding_until = std::min(port.rebinding_until, now + kRebinding);

  if (unbound && port.seen_active && !accused && now < port.rebinding_until) {
    level = Expected::perhaps;
    review_at_ = std::min(review_at_, port.rebinding_until);
  } else if (lent || now < port.returning_until) {
    level = Expected::no;
    if (!lent) review_at_ = std::min(review_at_, port.returning_until);
  } else if (level == Expected::yes && now < kBootEnds && !port.seen_active && !accused) {
    level = Expected::perhaps;
    why += "; the host has just booted";
    review_at_ = std::min(review_at_, kBootEnds);
  }
  port.conditions.count_on(level == Expected::yes, why);
}

void PortSet::apply_expected_count() {
  const auto is_dark = [](const LocalPort& port) {
    return !port.conditions.counted_on() && !port.seen_active && !port.lent;
  };
  // A port that leads nowhere near the fabric does not make up for a dead one.
  const auto counts = [&](const LocalPort& port) {
    const bool leads_nowhere =
        port.view.reached.empty() && port.isolation(peers_) && port.obstacle->reason == Reason::never_reached;
    return !is_dark(port) && !leads_nowhere;
  };
  const auto dark = std::ranges::count_if(ports_, is_dark);
  unnamed_shortage_ = static_cast<int>(
      std::max<ptrdiff_t>(config_.expected_count.value_or(0) - std::ranges::count_if(ports_, counts), 0));
  // With more dark ports than are wanted, there is no telling which of them should have a cable.
  if (dark == 0 || dark > unnamed_shortage_) return;
  unnamed_shortage_ -= static_cast<int>(dark);
  for (auto& port : ports_) {
    if (is_dark(port)) port.conditions.count_on(true, "ports.expected_count counts on it");
  }
}

std::optional<Problem> PortSet::unnamed_shortage() const {
  if (unnamed_shortage_ == 0) return std::nullopt;
  return Problem{Reason::port_missing, fmt::format("{} of {} expected ports not active", unnamed_shortage_,
                                                   config_.expected_count.value_or(0))};
}

}  // namespace fabricprobe
