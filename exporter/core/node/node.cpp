#include "exporter/core/node/node.hpp"

#include "exporter/core/verdict/expected_rate.hpp"

namespace fabricprobe {
namespace {

// How long after any node has seen a job, jobs are taken to be running. Nodes pass that on to each other.
constexpr Duration kJobMemory = 5min;

std::optional<Duration> age_if_recent(const std::optional<Time>& job, Time now) {
  return job && now < *job + kJobMemory ? std::optional(now - *job) : std::nullopt;
}

void hear_of_job(std::optional<Time>& last, const std::optional<Duration>& ago, Time now) {
  if (ago) last = std::max(last, std::optional(now - *ago));
}

}  // namespace

void Node::configure(NodeSettings settings, Time now) {
  settings_ = std::move(settings);
  const auto& membership = settings_.membership;
  kinds_.clear();
  for (const auto memory : settings_.probe.memory) {
    for (const auto operation : settings_.probe.operations) kinds_.push_back({operation, memory});
  }
  view_.name = membership.name;
  view_.label = settings_.label;
  diagnosis_.set_switches(settings_.cabling.addresses);
  wiring_.configure(membership.cluster, membership.index, std::move(settings_.cabling));
  scheduler_.configure(membership, {settings_.slot, kinds_, settings_.probe.cross_rail});
  diagnosis_.configure(membership, settings_.slot, settings_.probe.cross_rail);

  const auto gone = [&](const std::string& peer) { return !membership.cluster->members().find(peer); };
  std::erase_if(labels_, [&](const auto& entry) { return gone(entry.first); });
  std::erase_if(unwell_peers_, [&](const auto& entry) { return gone(entry.first); });
  ports_.forget_peers_if(gone);
  missed_peers_.forget_if(gone);
  for (auto& port : ports_.all()) {
    port.peer_rates.forget_if(gone);
    port.peer_mtus.forget_if(gone);
    port.peer_rails.forget_if(gone);
    port.obstacle_peers.forget_if(gone);
    port.statistics.loopback_failures = 0;
    for (auto& ratios : port.statistics.ratios.items) ratios.forget_if(gone);
    port.statistics.loopback.reset();
  }
  ports_.configure(settings_.ports, membership.has_peers() ? membership.cluster->members().size() - 1 : 0,
                   settings_.probe.connection, now);
  forget_what_is_not_measured();
  ports_changed(now);
}

// Nothing would ever clear such a fault.
void Node::forget_what_is_not_measured() {
  for (const auto memory : values_of<Memory>()) {
    if (!std::ranges::contains(kinds_, memory, &TransferKind::memory)) diagnosis_.forget(memory);
  }
  if (kinds_.empty()) diagnosis_.forget_loss();
}

StoredState Node::state() const {
  auto known = ports_.known_ports();
  const auto count = known.size();
  return {faults_, std::move(known), count, in_doubt_};
}

void Node::restore(const StoredState& stored, Time now) {
  in_doubt_ = stored.in_doubt;
  const auto applying = ports_.restore(stored, now);
  // A device that is gone has no netdev by which to find its cable.
  for (const auto& fault : applying) {
    if (auto* port = ports_.find(fault.port); port != nullptr && !port->view.neighbor)
      port->view.neighbor = fault.neighbor;
  }
  ports_changed(now);
  for (const auto& fault : applying) {
    if (!is_port_state(fault.reason)) diagnosis_.restore(fault, now);
  }
  forget_what_is_not_measured();
  // They were announced before the restart.
  faults_ = stored.faults;
  events_.clear();
  collect_events(now, true);
}

void Node::update_ports(const PortList& list, Time now) {
  ports_.update(list, now);
  for (auto& port : ports_.all()) port.reseated |= paused_ && !port.active();
  pardon_flaps_of_a_pause(now);
  ports_changed(now);
}

// That is when people reseat cables.
void Node::pardon_flaps_of_a_pause(Time now) {
  if (!paused_) return;
  for (auto& port : ports_.all()) port.conditions.pardon_flaps(now);
}

void Node::ports_changed(Time now) {
  view_.ports.clear();
  Duration meeting_time{};
  for (auto& port : ports_.all()) {
    wiring_.place(port);
    view_.ports.push_back(port.view);
    if (const auto& capacity = port.view.capacity; capacity && !kinds_.empty()) {
      port.spot_checks.budget.configure(
          settings_.membership.cluster->members().size() * ports_.all().size(),
          plan_transfer(expected_rate(*capacity, *capacity), 1, {.duration = kSpotCheckTime, .burst = true})
              .expected_time);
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

void Node::accept_repair(const PortId& id, Time now) {
  auto* port = ports_.find(id);
  if (port == nullptr || !std::exchange(port->reseated, false)) return;
  port->conditions.forget_history();
  collect_events(now, true);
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
    port->traffic->sample(
        traffic, capacity ? capacity->line_rate : port->report.port.rate.value_or(Rate::gigabits(1)), at);
    if (!traffic || !capacity) return;
    port->bytes_moved = traffic->transmitted + traffic->received;
    const auto with_headers =
        expected_rate(*capacity, *capacity) * (1 + 1.0 * capacity->header_bytes / capacity->mtu);
    port->job_traffic.sample(*traffic, with_headers, settings_.probe.pass_ratio, at);
    if (port->job_traffic.steady(at) && port->traffic->used_since(at)) port->last_steady_job = at;
    for (const auto direction : {Direction::transmit, Direction::receive}) {
      if (const auto& reading = port->job_traffic.reading(direction); reading && reading->at == at)
        port->spot_checks.records[index_of(direction)].passed(at);
    }
  }
}

void Node::sample_counters(const PortId& id, const Counters& counters, Time now) {
  if (auto* port = ports_.find(id)) {
    port->counters = counters;
    port->conditions.update(counters, now);
    pardon_flaps_of_a_pause(now);
    diagnosis_.sample_resends(id, {resends_in(counters), port->bytes_moved},
                              port->conditions.physical_errors_rise(), now);
    collect_events(now, true);
  }
}

std::vector<Task> Node::due(Time now, WallTime wall) {
  refresh_occupancy(now);
  if (now < schedule_held_until_) return {};
  auto tasks = diagnosis_.due(now, last_task_id_);
  // What an operator's probe has found is followed up, whatever the pause.
  for (auto& task : tasks) {
    if (paused_ && has_request()) task.requester = view_.name;
  }
  if (!paused_) add_surveys(tasks, now);
  if (!paused_) add_spot_checks(tasks, now);
  if (!paused_) add_cable_tasks(tasks, now);
  if (auto task = scheduler_.due(wall, idle_ports_)) {
    task->id = ++last_task_id_;
    tasks.push_back(std::move(*task));
  }
  collect_events(now, false);
  return tasks;
}

void Node::add_surveys(std::vector<Task>& tasks, Time now) {
  const auto& membership = settings_.membership;
  const auto greet = [&](size_t member) {
    tasks.push_back({.id = ++last_task_id_,
                     .purpose = Purpose::survey,
                     .initiator = membership.name,
                     .responder = membership.cluster->members()[member]});
    return last_task_id_;
  };
  for (const auto member : shared_trouble_.due(membership, ports_.all(), settings_.slot, now))
    comparisons_.insert(greet(member));
  if (surveys_under_way_ > 0) return;
  surveys_under_way_ = ports_.begin_survey();
  for (size_t rank = 0; rank < surveys_under_way_; ++rank)
    greet(membership.cluster->nearness().outward(*membership.index, rank));
}

void Node::survey_done(uint64_t task, Time now) {
  if (election_.returns(task)) return;
  const bool compares = comparisons_.erase(task) > 0;
  if (compares ? !shared_trouble_.returned(ports_.all(), now) : --surveys_under_way_ > 0) return;
  if (compares) {
    ports_.reassess_all(now);
  } else {
    ports_.survey_done(now);
  }
  ports_changed(now);
}

void Node::task_done(const Task& task, std::span<const ProbeResult> results, Time now) {
  if (task.purpose == Purpose::survey) return survey_done(task.id, now);
  if (spot_check_returns(task.id) || task.purpose == Purpose::spot_check) return;
  // A probe that gives an uplink its turn names the peer's port, which the tournament never does.
  if (is_first_attempt(task.purpose) && !task.responder_port) return scheduler_.done(task, results);
  diagnosis_.task_done(task, results, now);
  collect_events(now, false);
}

Duration Node::time_to_next(Time now, WallTime wall) const {
  if (now < schedule_held_until_) return schedule_held_until_ - now;
  return std::clamp(diagnosis_.next_due(), now, now + scheduler_.time_to_next(wall)) - now;
}

const NodeView& Node::view(Time now) {
  view_.paused = refuses({}, now);
  for (size_t i = 0; i < view_.ports.size(); ++i) {
    const auto& port = ports_.all()[i];
    if (settings_.ports.with_gpus)
      view_.ports[i].gpu_obstacle = gpu_obstacle(port, now < schedule_held_until_, now);
    if (const auto& gpu = port.gpu.report()) {
      view_.ports[i].gpu_slot_is_slow = gpu->slot_is_slow();
      view_.ports[i].gpu_slot_rate = gpu->slot_rate();
    }
    const auto& spots = port.spot_checks;
    view_.ports[i].level = {port.statistics.levels[0].own(), port.statistics.levels[1].own()};
    view_.ports[i].passes_lately = spots.last_pass() > now - 3 * spots.budget.interval() &&
                                   std::ranges::none_of(spots.records, &SpotRecord::low_with_several_peers);
    view_.ports[i].steady_job_ago = age_if_recent(port.last_steady_job, now);
    view_.ports[i].went_down_ago = age_if_recent(port.conditions.last_flap(), now);
  }
  refresh_occupancy(now);
  view_.job_ago = age_if_recent(last_saw_a_job_, now);
  for (auto& port : view_.ports) port.health = diagnosis_.ports().health(port.id);
  return view_;
}

void Node::met(const NodeView& peer, Time now) {
  hear_of_job(last_saw_a_job_, peer.job_ago, now);
  for (const auto& theirs : peer.ports) {
    if (!theirs.steady_job_ago) continue;
    for (auto& port : ports_.all()) {
      if (port.view.rail == theirs.rail) hear_of_job(port.last_steady_job, theirs.steady_job_ago, now);
    }
  }
  const auto member = settings_.membership.cluster->members().find(peer.name);
  if (peer.name == view_.name || !member) return;
  wiring_.learn(*member, peer.ports, view_.ports.size());
  election_.met(peer.ports, member < settings_.membership.index);
  shared_trouble_.met(*member, peer.ports, now);
  if (auto state = PeerState::of(peer, now); state.is_well()) {
    unwell_peers_.erase(peer.name);
  } else {
    unwell_peers_[peer.name] = std::move(state);
  }
  last_met_ = now;
  if (missed_peers_.size() > 0) missed_peers_ = {};
  // A pod's old and new address can both be listed, and under one label their series would collide.
  const auto has_label = [&](const auto& entry) { return entry.second == peer.label; };
  if (!peer.label.empty() && peer.label != label_of(peer.name) &&
      !settings_.membership.cluster->members().find(peer.label) && std::ranges::none_of(labels_, has_label)) {
    labels_[peer.name] = peer.label;
  }

  if (ports_.learn_from(peer, view_.ports, now)) ports_changed(now);
}

void Node::missed(const std::string& peer, const Problem& why, Time now) {
  if (settings_.membership.cluster->members().find(peer)) unwell_peers_[peer] = {now, why.reason};
  // A wrong key or version says more than a peer that is away.
  if (missed_peers_.size() == 0 || why.reason != Reason::peer_away)
    why_missed_ = {why.reason, fmt::format("{}: {}", peer, why.detail)};
  missed_peers_.add(peer, 0);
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
          .queue_pairs = settings_.probe.queue_pairs,
          .ece = settings_.probe.ece,
          .fleet_is_busy = age_if_recent(last_saw_a_job_, now).has_value(),
          .path_for = path_for};
}

void Node::observe(const ProbeResult& result, Role role, Time now) {
  auto* port = ports_.find(result.ends[role].port);
  if (port == nullptr) return;
  if (result.purpose == Purpose::spot_check) return observe_spot_check(*port, result, role, now);
  if (!is_full_probe(result.purpose)) {
    diagnosis_.observe(result, role, now);
    return collect_events(now, false);
  }
  // A check may use sizes and limits of its own, so its verdicts say nothing about the usual ones.
  const bool counts = result.purpose != Purpose::check;
  if (counts) port->statistics.count(result, role, now);
  // Loopback never leaves the NIC, so it says nothing of the cable.
  if (result.ends[other(role)].node == view_.name) return;
  if (ports_.learn_from(result, role, now)) ports_changed(now);
  if (!counts) return;
  if (result.passed() && result.transfer)
    port->spot_checks.records[index_of(result.ability(role).direction())].passed(now);
  diagnosis_.observe(result, role, now);
  // A fault that stands shows its latest reading.
  collect_events(now, result.failed() && !faults_.empty());
}

}  // namespace fabricprobe
