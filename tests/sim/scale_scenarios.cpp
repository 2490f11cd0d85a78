#include <sys/resource.h>

#include <set>

#include "exporter/report/node_status/exported_links.hpp"
#include "exporter/report/node_status/metrics.hpp"
#include "probe/base/text.hpp"
#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

constexpr Duration kScrapeInterval = 1min;
// What the rest of a running exporter holds: 17 MiB with no peers, and the addresses of 10,000.
constexpr double kRestOfExporterMiB = 20;

double peak_resident_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

// One real Node, so that the memory of the process is that node's. Its peers are one idle and healthy view
// under many names, and a meeting takes no time.
class LoneExporter {
 public:
  static constexpr size_t kIndex = 5;

  LoneExporter(const Model& model, Fabric& fabric)
      : fabric_(fabric), cluster_(make_cluster(model)), tournament_(model.nodes), node_(model.seed) {
    boot(node_, model, cluster_, kIndex, now_.steady);
    for (size_t rail = 0; rail < kRails; ++rail) node_.sample_traffic(port_on(rail), Traffic(), now_.steady);
    pass_time(ProbeConfig().quiet_period);
    peer_ = node_.view(now_.steady);
  }

  void play_tournament() {
    const auto end = now_.steady + (tournament_.rounds() + 1) * node_.settings().slot;
    auto next_scrape = now_.steady;
    while (now_.steady < end) {
      for (const auto& task : node_.due(now_.steady, now_.wall)) perform_now(task);
      // A series that comes and goes between two scrapes would be missed, so each change brings one.
      const auto events = node_.take_events();
      if (now_.steady >= next_scrape ||
          std::ranges::any_of(events, [](const FaultEvent& event) { return !event.fault.of_link(); })) {
        scrape();
        next_scrape = now_.steady + kScrapeInterval;
      }
      pass_time(node_.time_to_next(now_.steady, now_.wall));
    }
  }

  const Node& node() const { return node_; }
  size_t distinct_series() const { return series_.size(); }
  size_t peers_with_links() const {
    return std::ranges::count_if(cluster_->members().names(), [&](const std::string& peer) {
      return node_.diagnosis().links().rows(peer, node_.kinds()).size() == kRails;
    });
  }

 private:
  void pass_time(Duration time) { now_ = {now_.steady + time, now_.wall + time}; }

  void perform_now(const Task& task) {
    node_.task_done(task, meet(task), now_.steady);
    if (task.purpose != Purpose::scheduled) return;
    auto partners_turn = task;
    std::swap(partners_turn.initiator, partners_turn.responder);
    meet(partners_turn);
  }

  NodeView view_of(const std::string& name) {
    if (name == node_.settings().membership.name) return node_.view(now_.steady);
    peer_.name = peer_.label = name;
    node_.met(peer_, now_.steady);
    return peer_;
  }

  std::vector<ProbeResult> meet(const Task& task) {
    std::optional<Role> role;
    if (node_named(task.initiator) == kIndex) role = Role::initiator;
    if (node_named(task.responder) == kIndex) role = Role::responder;
    std::vector<ProbeResult> results;
    const auto initiator = view_of(task.initiator);
    const auto responder = view_of(task.responder);
    for (auto& probe : plan_meeting(task, node_.meeting_rules(now_.steady), initiator, responder)) {
      if (!probe.finished())
        probe.light_done(fabric_.light_probe(Route::of(probe), probe.spec().path, now_.steady));
      if (!probe.finished()) transfer(probe, role);
      if (role) node_.observe(probe.result(), *role, now_.steady);
      results.push_back(probe.result());
    }
    return results;
  }

  void transfer(LinkProbe& probe, std::optional<Role> role) {
    const auto purpose = probe.result().purpose;
    if (role) {
      const auto refusal =
          node_.admit(probe.port(*role), purpose, probe.spec().transfer->deadline, now_.steady);
      if (refusal) return probe.stop(*refusal, role);
    }
    Flow flow;
    fabric_.begin(flow, Route::of(probe), probe.spec(), now_.steady);
    const auto measured = fabric_.end(flow);
    if (role) node_.transfer_ended(probe.port(*role), purpose, measured.wire_time, now_.steady);
    probe.transfer_done(measured, {{flow.signals}});
  }

  void scrape() {
    const auto text = render_metrics({.node = node_, .now = now_}, exported_.rows(node_, now_.steady));
    for (const auto line : split(text, "\n")) {
      if (!line.starts_with('#'))
        series_.insert(std::hash<std::string_view>()(line.substr(0, line.rfind(' '))));
    }
  }

  Fabric& fabric_;
  std::shared_ptr<const Cluster> cluster_;
  Tournament tournament_;
  Now now_{Loop().now(), WallTime(1000h)};
  Node node_;
  NodeView peer_;
  ExportedLinks exported_;
  std::set<size_t> series_;
};

// `faults` is how many the exporter should end with.
void run_lone_exporter(const Run& run, Scorecard& card, size_t faults, auto break_something) {
  Hosts hosts(run.model);
  Fabric fabric(run.model, hosts);
  break_something(hosts, fabric);

  const double before = peak_resident_mib();
  LoneExporter exporter(run.model, fabric);
  exporter.play_tournament();
  const double added = peak_resident_mib() - before;

  card.percent_at_least("peers measured", exporter.peers_with_links(), run.model.nodes - 1, 100);
  const auto standing = exporter.node().faults().size();
  card.none("faults missing or too many", std::max(standing, faults) - std::min(standing, faults));
  card.at_most("distinct series", static_cast<double>(exporter.distinct_series()), 1999);
  card.at_most("resident memory added", added, 50 - kRestOfExporterMiB, " MiB");
}

}  // namespace

void scale_healthy(const Run& run, Scorecard& card) {
  run_lone_exporter(run, card, 0, [](Hosts&, Fabric&) {});
}

void scale_bad_port(const Run& run, Scorecard& card) {
  run_lone_exporter(run, card, 2, [](Hosts&, Fabric& fabric) {
    fabric.port(LoneExporter::kIndex, 0) = {Defect::slow_both, 0.6};
  });
}

void scale_slow_uplinks(const Run& run, Scorecard& card) {
  run_lone_exporter(run, card, 0, [&](Hosts&, Fabric& fabric) {
    for (size_t rail = 0; rail < kRails; ++rail)
      fabric.rail(rail) = {.leaf = run.model.leaf_of(LoneExporter::kIndex), .uplink_speed = 0.6};
  });
}

void scale_slow_host(const Run& run, Scorecard& card) {
  run_lone_exporter(run, card, 2, [](Hosts& hosts, Fabric&) { hosts.set_speed(LoneExporter::kIndex, 0.6); });
}

}  // namespace fabricprobe::sim
