#include "exporter/node/node.hpp"

#include "exporter/verdict/expected_rate.hpp"
#include "exporter/verdict/pairing.hpp"

namespace fabricprobe {
namespace {

// How long after seeing a busy port, here or at a peer, jobs are taken to be running.
constexpr Duration kJobMemory = 5min;
// While a port is under inquiry, other transfers must leave room in its budget for this many.
constexpr int kRetestsOfAnInquiry = 12;

bool same_fault(const Fault& a, const Fault& b) {
  return a.port == b.port && a.reason == b.reason && a.direction == b.direction;
}

}  // namespace

void Node::configure(NodeSettings settings, Time now) {
  settings_ = std::move(settings);
  const auto& seat = settings_.seat;
  kinds_.clear();
  for (const auto memory : settings_.probe.memory) {
    for (const auto operation : settings_.probe.operations) kinds_.push_back({operation, memory});
  }
  view_.name = seat.name;
  view_.label = settings_.label;
  scheduler_.configure(seat, {settings_.slot, kinds_, settings_.probe.cross_rail});
  diagnosis_.configure(seat, settings_.slot, settings_.probe.cross_rail);

  const auto gone = [&](const std::string& peer) { return !seat.cluster->members().find(peer); };
  std::erase_if(labels_, [&](const auto& entry) { return gone(entry.first); });
  for (auto& port : ports_.all()) {
    port.peer_rates.forget_if(gone);
    port.peer_mtus.forget_if(gone);
    for (auto& ratios : port.statistics.ratios.items) ratios.forget_if(gone);
    port.statistics.loopback.reset();
  }
  ports_.configure(settings_.ports, seat.has_peers() ? seat.cluster->members().size() - 1 : 0,
                   settings_.probe.connection, now);
  forget_what_is_not_measured();
  ports_changed(now);
}

// Nothing would ever clear such a fault.
void Node::forget_what_is_not_measured() {
  for (const auto memory : values_of<Memory>()) {
    if (std::ranges::find(kinds_, memory, &TransferKind::memory) == kinds_.end()) diagnosis_.forget(memory);
  }
}

void Node::restore(std::span<const Fault> faults, Time now) {
  const auto applying = ports_.restore({faults.begin(), faults.end()}, now);
  ports_changed(now);
  for (const auto& fault : applying) {
    if (!is_condition(fault.reason)) diagnosis_.restore(fault, now);
  }
  forget_what_is_not_measured();
  // They were announced before the restart.
  faults_.assign(faults.begin(), faults.end());
  events_.clear();
  collect_events(now, true);
}

void Node::update_ports(std::span<const PortReport> selected, std::span<const PortId> left_out, Time now) {
  ports_.update(selected, left_out, now);
  ports_changed(now);
}

void Node::ports_changed(Time now) {
  view_.ports.clear();
  view_.shortage = ports_.unnamed_shortage();
  Duration meeting_time{};
  for (const auto& port : ports_.all()) {
    view_.ports.push_back(port.view);
    if (const auto& capacity = port.view.capacity; capacity && !kinds_.empty()) {
      // With half as much again for setting up and for the light probe.
      meeting_time +=
          3 *
          plan_transfer(expected_rate(*capacity, *capacity), 1, {settings_.probe.duration}).expected_time / 2;
    }
  }
  scheduler_.set_meeting_time(meeting_time);
  idle_ports_ = {PortId()};  // matches no state, so that the refresh passes everything on
  refresh_occupancy(now);
  collect_events(now, true);
}

std::optional<Reason> Node::occupied(const LocalPort& port, Time now) const {
  if (port.hides_traffic() && settings_.probe.quiet_period > 0s) return Reason::traffic_unknown;
  return port.traffic.occupied(settings_.probe.quiet_period, now, settings_.probe.first_watch);
}

std::optional<Problem> Node::gpu_obstacle(const LocalPort& port, bool on_request, Time now) const {
  if (!settings_.ports.with_gpus) return Problem{Reason::gpu_unsupported, "probe.memory lacks cuda"};
  if (!port.report.gpu)
    return Problem{Reason::gpu_unsupported,
                   "no GPU is found near the NIC; declare one with gpu_affinity_file"};
  return on_request ? std::nullopt : port.gpu.resting(now);
}

void Node::refresh_occupancy(Time now) {
  size_t idle = 0;
  bool changed = false;
  for (size_t i = 0; i < view_.ports.size(); ++i) {
    auto& view = view_.ports[i];
    view.occupied = occupied(ports_.all()[i], now);
    if (view.occupied == Reason::busy) last_saw_a_job_ = now;
    if (can_transfer(view)) changed |= idle >= idle_ports_.size() || idle_ports_[idle++] != view.id;
  }
  if (!changed && idle == idle_ports_.size()) return;

  idle_ports_.clear();
  std::vector<PortSituation> situations;
  for (const auto& view : view_.ports) {
    if (can_transfer(view)) idle_ports_.push_back(view.id);
    situations.push_back(situation_of(view));
  }
  diagnosis_.set_ports(std::move(situations));
}

void Node::sample_traffic(const PortId& id, const std::optional<Traffic>& traffic, Time at) {
  if (auto* port = ports_.find(id)) {
    const auto& capacity = port->view.capacity;
    port->traffic.sample(
        traffic, capacity ? capacity->line_rate : port->report.port.rate.value_or(Rate::gigabits(1)), at);
  }
}

void Node::sample_counters(const PortId& id, const Counters& counters, Time now) {
  if (auto* port = ports_.find(id)) {
    port->counters = counters;
    port->conditions.update(counters, now);
    collect_events(now, true);
  }
}

std::vector<Task> Node::due(Time now, WallTime wall) {
  refresh_occupancy(now);
  if (now < schedule_held_until_) return {};
  auto tasks = diagnosis_.due(now, last_task_id_);
  if (auto task = scheduler_.due(wall, idle_ports_)) {
    task->id = ++last_task_id_;
    tasks.push_back(std::move(*task));
  }
  collect_events(now, false);
  return tasks;
}

void Node::task_done(const Task& task, std::span<const ProbeResult> results, Time now) {
  if (is_first_attempt(task.purpose)) return scheduler_.done(task, results);
  diagnosis_.task_done(task, results, now);
  collect_events(now, false);
}

Duration Node::time_to_next(Time now, WallTime wall) const {
  if (now < schedule_held_until_) return schedule_held_until_ - now;
  return std::clamp(diagnosis_.next_due(), now, now + scheduler_.time_to_next(wall)) - now;
}

const NodeView& Node::view(Time now) {
  for (size_t i = 0; i < view_.ports.size(); ++i) {
    const auto& port = ports_.all()[i];
    if (settings_.ports.with_gpus)
      view_.ports[i].gpu_obstacle = gpu_obstacle(port, now < schedule_held_until_, now);
    if (const auto& gpu = port.gpu.report()) {
      view_.ports[i].gpu_slot_is_slow = gpu->slot_is_slow();
      view_.ports[i].gpu_slot_rate = gpu->slot_rate();
    }
  }
  refresh_occupancy(now);
  for (auto& port : view_.ports) port.health = diagnosis_.ports().health(port.id);
  return view_;
}

void Node::met(const NodeView& peer, Time now) {
  if (std::ranges::find(peer.ports, Reason::busy, &PortView::occupied) != peer.ports.end())
    last_saw_a_job_ = now;
  if (peer.name == view_.name || !settings_.seat.cluster->members().find(peer.name)) return;
  // A pod's old and new address can both be listed, and under one label their series would collide.
  const auto has_label = [&](const auto& entry) { return entry.second == peer.label; };
  if (!peer.label.empty() && peer.label != label_of(peer.name) &&
      !settings_.seat.cluster->members().find(peer.label) && std::ranges::none_of(labels_, has_label)) {
    labels_[peer.name] = peer.label;
  }

  const auto match = match_rails(view_.ports, peer.ports);
  bool changed = false;
  for (size_t i = 0; i < match.size(); ++i) {
    auto& port = ports_.all()[i];
    if (!match[i] || !port.learn_from(peer.name, peer.ports[*match[i]], peer.ports.size() > match.size()))
      continue;
    ports_.reassess(port, now);
    changed = true;
  }
  if (changed) ports_changed(now);
}

const std::string& Node::label_of(const std::string& peer) const {
  const auto found = labels_.find(peer);
  return found == labels_.end() ? peer : found->second;
}

MeetingRules Node::meeting_rules(Time now) const {
  const auto path_for = [this](const PortId& id) {
    const auto& settings = std::ranges::find(ports_.all(), id, &LocalPort::id)->settings;
    return Path{.traffic_class = settings.traffic_class,
                .service_level = settings.service_level,
                .pkey = settings.pkey};
  };
  return {.duration = settings_.probe.duration,
          .pass_ratio = settings_.probe.pass_ratio,
          .connection = settings_.probe.connection,
          .fleet_is_busy = last_saw_a_job_ && now < *last_saw_a_job_ + kJobMemory,
          .path_for = path_for};
}

std::optional<Problem> Node::admit(const PortId& id, Purpose purpose, Duration worst_case, Time now,
                                   bool force) {
  auto* port = ports_.find(id);
  if (view_.paused) return Problem{Reason::paused};
  if (port == nullptr || port->view.unusable) return Problem{Reason::not_active};
  const bool on_request = purpose == Purpose::check;
  if (kinds_.empty() && !on_request) return Problem{Reason::budget, "this node takes light probes only"};
  if (const auto reason = occupied(*port, now); reason && !(on_request && force)) return Problem{*reason};
  const bool yields = diagnosis_.ports().competes_with_inquiry(id, purpose);
  const auto needed = yields ? (1 + kRetestsOfAnInquiry) * worst_case : worst_case;
  if (!on_request && !port->budget.allows(purpose, needed, settings_.probe.max_duty, now))
    return Problem{Reason::budget};
  port->traffic.own_transfer_begins(now);
  return std::nullopt;
}

void Node::transfer_ended(const PortId& id, Purpose purpose, Duration wire_time, Time now, uint64_t bytes) {
  if (auto* port = ports_.find(id)) {
    port->traffic.own_transfer_ends(now, bytes);
    if (purpose != Purpose::check) port->budget.charge(purpose, wire_time, now);
    port->statistics.wire_time += wire_time;
  }
}

void Node::observe(const ProbeResult& result, Role role, Time now) {
  auto* port = ports_.find(result.ends[role].port);
  // A check may use sizes and limits of its own, so its results say nothing about the usual ones.
  if (port == nullptr || result.purpose == Purpose::check) return;
  port->statistics.count(result, role, now);
  // Loopback never leaves the NIC, so it says nothing of the cable.
  if (result.ends[other(role)].node == view_.name) return;
  diagnosis_.observe(result, role, now);
  collect_events(now, false);
}

std::vector<Fault> Node::standing_faults() const {
  std::vector<Fault> faults;
  for (const auto& port : ports_.all()) {
    for (const auto& [reason, evidence] : port.conditions.faults()) {
      if (situation_of(port.view).down && reason > Reason::flapping) continue;
      faults.push_back({.port = port.id(), .rail = port.view.rail, .reason = reason, .evidence = evidence});
    }
  }
  if (const auto& shortage = view_.shortage)
    faults.push_back({.reason = shortage->reason, .evidence = {.detail = shortage->detail}});
  for (auto& fault : diagnosis_.ports().faults()) {
    const auto port = std::ranges::find(ports_.all(), fault.port, &LocalPort::id);
    if (port != ports_.all().end()) {
      fault.rail = port->view.rail;
      name_gpu_part(fault, port->gpu.report() && port->gpu.report()->slot_is_slow());
    }
    if (std::ranges::none_of(faults, [&](const Fault& f) { return same_fault(f, fault); }))
      faults.push_back(std::move(fault));
  }
  return faults;
}

void Node::collect_events(Time now, bool conditions_changed) {
  const auto add_port_details = [this](Fault& fault) {
    if (const auto* port = ports_.find(fault.port)) {
      fault.pci_address = port->report.port.pci_address;
      fault.ports_of_node = ports_.all().size();
      fault.never_active = !port->conditions.seen_active();
      fault.evidence.counters_moved = port->conditions.counters_moved();
    }
  };
  bool changed = conditions_changed;
  for (auto& event : diagnosis_.take_events()) {
    changed |= !event.fault.of_link();
    if (event.fault.of_link()) add_port_details(events_.emplace_back(std::move(event)).fault);
  }
  if (!changed) return;

  auto before = std::exchange(faults_, standing_faults());
  for (auto& fault : faults_) {
    add_port_details(fault);
    const auto known = std::ranges::find_if(before, [&](const Fault& f) { return same_fault(f, fault); });
    fault.since = known == before.end() ? now : known->since;
    if (known == before.end()) {
      events_.push_back({true, fault});
    } else {
      before.erase(known);
    }
  }
  for (auto& fault : before) events_.push_back({false, std::move(fault)});
}

}  // namespace fabricprobe
