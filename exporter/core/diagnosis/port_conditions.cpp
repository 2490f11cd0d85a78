#include "exporter/core/diagnosis/port_conditions.hpp"

namespace fabricprobe {
namespace {

bool is_physical(Counter counter) { return counter < Counter::link_downs; }

std::optional<Evidence> evidence_if(bool faulty, auto describe) {
  return faulty ? std::optional(Evidence{.detail = describe()}) : std::nullopt;
}

}  // namespace

std::string outage_text(const Port* port, std::string_view why_counted_on) {
  const auto why = why_counted_on.empty() ? "" : fmt::format("; {}", why_counted_on);
  if (port == nullptr) return why.empty() ? "the device is gone" : "no RDMA device" + why;
  const auto& [state, physical_state] = port->status;
  return fmt::format("state {}, physical state {}{}", state ? name_of(*state) : "unknown",
                     physical_state ? name_of(*physical_state) : "unknown", why);
}

void PortConditions::pardon_flaps(Time since) {
  const auto pardoned = std::erase_if(recent_flaps_, [&](Time flap) { return flap >= since; });
  if (pardoned > 0 && recent_flaps_.empty()) faults_.erase(Reason::flapping);
}

void PortConditions::forget_history() {
  recent_flaps_.clear();
  rises_.clear();
  physical_.forget_cable();
  restored_until_ = {};
  faults_.erase(Reason::flapping);
  faults_.erase(Reason::link_errors);
}

void PortConditions::set(Reason reason, std::optional<Evidence> evidence) {
  if (evidence) {
    faults_[reason] = std::move(*evidence);
  } else {
    faults_.erase(reason);
  }
}

void PortConditions::restore(const Fault& fault, Time now) {
  if (is_port_state(fault.reason)) faults_[fault.reason] = fault.evidence;
  if (fault.reason == Reason::flapping || fault.reason == Reason::link_errors)
    restored_until_ = now + kThresholds.history;
}

void PortConditions::update(const Port* port, const Intended& intended, Time now) {
  const auto status = port != nullptr ? port->status : PortStatus();
  // A state that cannot be read is no news: the last verdict stands.
  if (port != nullptr && !status.state) return judge_history(now);
  if (status_ && *status_ != status) last_change_ = now;
  if (status_ && status_->active() && !status.active()) count_flaps(++downs_seen_, now);
  status_ = status;

  const auto outage =
      evidence_if(counted_on_ && !status.active(), [&] { return outage_text(port, why_counted_on_); });
  set(Reason::port_missing, port == nullptr ? outage : std::nullopt);
  set(Reason::port_down, port != nullptr ? outage : std::nullopt);
  if (status.active()) judge_negotiation(*port, intended);
  judge_history(now);
}

void PortConditions::judge_negotiation(const Port& port, const Intended& intended) {
  if (port.bond_members_up < port.bond_members) {
    set(Reason::low_rate, Evidence{.detail = fmt::format("{} of {} bond members are up", port.bond_members_up,
                                                         port.bond_members)});
  } else if (intended.rate) {
    const bool low = port.rate && *port.rate < *intended.rate * 0.99;
    set(Reason::low_rate,
        low ? std::optional(Evidence{.measured = port.rate, .expected = intended.rate}) : std::nullopt);
  } else if (has(Reason::low_rate) && port.rate >= faults_[Reason::low_rate].expected) {
    faults_.erase(Reason::low_rate);
  }
  if (intended.mtu) {
    set(Reason::low_mtu, evidence_if(port.mtu && port.mtu < intended.mtu, [&] {
          return fmt::format("MTU {}, not {}", *port.mtu, *intended.mtu);
        }));
  }
  const auto& now = port.pcie;
  const auto& best = port.pcie_capable;
  set(Reason::pcie,
      evidence_if(now && best && (now->gigatransfers < best->gigatransfers || now->lanes < best->lanes),
                  [&] { return to_string(*now) + ", not " + to_string(*best); }));
}

void PortConditions::count_flaps(uint64_t count, Time now) {
  if (count <= flaps_) return;
  if (counted_on_)
    recent_flaps_.insert(recent_flaps_.end(), std::min<uint64_t>(count - flaps_, kThresholds.flaps), now);
  flaps_ = count;
  last_flap_ = now;
}

void PortConditions::update(const Counters& counters, Time now) {
  const bool training =
      !status_ || !status_->active() || (last_change_ && now < *last_change_ + kThresholds.link_training);
  for (const auto counter : values_of<Counter>()) {
    const auto& before = counters_[counter];
    const auto& after = counters[counter];
    if (!before || !after || after->value <= before->value) continue;
    const auto by = after->value - before->value;
    if (counter == Counter::link_downs && counted_on_) count_flaps(downs_counted_ += by, now);
    if (!training || !is_physical(counter)) rises_.push_back({now, counter, by});
  }
  counters_ = counters;
  judge_history(now);
}

void PortConditions::update(const PhysicalCounters& counters, std::optional<Rate> rate,
                            std::vector<double> sibling_ratios, Time now) {
  PhysicalLayer::Link link{.rate = rate, .sibling_ratios = std::move(sibling_ratios)};
  if (status_ && status_->active())
    link.trained_since = last_change_ ? *last_change_ + kThresholds.link_training : Time::min();
  for (const auto& [counter, by] : physical_.update(counters, link, now))
    rises_.push_back({now, counter, by});
  judge_history(now);
}

void PortConditions::judge_history(Time now) {
  physical_.age(now);
  while (!recent_flaps_.empty() && recent_flaps_.front() + kThresholds.history < now)
    recent_flaps_.pop_front();
  while (!rises_.empty() && rises_.front().at + kThresholds.history < now) rises_.pop_front();
  int error_rises = 0;
  uint64_t errors = 0;
  Time last_rise{};
  for (const auto& rise : rises_) {
    if (!is_physical(rise.counter)) continue;
    error_rises += std::exchange(last_rise, rise.at) != rise.at;
    errors += rise.by;
  }
  // Once raised, each stands until a whole window has been clean, so that it does not come and go itself.
  const auto judge = [&](Reason reason, bool raises, bool keeps, auto describe) {
    if (raises || now >= restored_until_)
      set(reason, evidence_if(raises || (keeps && has(reason)), describe));
  };
  judge(Reason::flapping, recent_flaps_.size() >= kThresholds.flaps, !recent_flaps_.empty(), [&] {
    return fmt::format("down {} times in {}", recent_flaps_.size(), to_string(kThresholds.history));
  });
  const auto uncorrected = physical_.finding(Reason::link_errors);
  judge(Reason::link_errors,
        uncorrected || (error_rises >= kThresholds.error_rises && errors >= kThresholds.errors),
        error_rises > 1 || physical_.has_sign_of(Reason::link_errors), [&] {
          if (uncorrected) return *uncorrected;
          if (errors == 0) return std::string("errors that FEC did not correct");
          return fmt::format("{} physical errors in {}", errors, to_string(kThresholds.history));
        });
}

bool PortConditions::physical_errors_rise() const {
  // An error now and then is within the standards, so it takes several readings.
  int readings = 0;
  std::optional<Time> last;
  for (const auto& rise : rises_) {
    if (is_physical(rise.counter) || rise.counter == Counter::fec_uncorrectable_blocks ||
        rise.counter == Counter::uncorrected_symbols)
      readings += std::exchange(last, rise.at) != rise.at;
  }
  return readings >= kThresholds.strikes || physical_.finding(Reason::bit_errors);
}

std::map<Counter, uint64_t> PortConditions::counters_moved() const {
  std::map<Counter, uint64_t> moved;
  for (const auto& rise : rises_) moved[rise.counter] += rise.by;
  return moved;
}

}  // namespace fabricprobe
