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

constexpr size_t kLoneNode = 5;

// One exporter serves, so that the memory of the process is that node's. The others exist only while it meets
// them.
class LoneExporter {
 public:
  explicit LoneExporter(Fleet& fleet) : fleet_(fleet), node_(fleet.start_exporter(kLoneNode).node) {
    run_for(ProbeConfig().quiet_period);
    fleet.exporter(kLoneNode)->serve();
  }

  void play_tournament() {
    const auto slot = node_.settings().slot;
    auto next_scrape = Clock::now();
    for (size_t round = 0; round <= Tournament(fleet_.model.nodes).rounds() + 1; ++round) {
      if (const auto partner = node_.scheduler().next_partner(std::chrono::system_clock::now()))
        detach(loop(), take_turn(fleet_.exporter(node_named(*partner))));
      run_for(slot);
      // A series that comes and goes between two scrapes would be missed, so each new fault brings one.
      const auto alarms = std::exchange(fleet_.alarms, {});
      if (Clock::now() < next_scrape && std::ranges::all_of(alarms, &Fault::of_link, &Alarm::fault)) continue;
      scrape();
      next_scrape = Clock::now() + kScrapeInterval;
    }
  }

  const Node& node() const { return node_; }
  size_t distinct_series() const { return series_.size(); }
  size_t peers_with_links() const {
    return std::ranges::count_if(fleet_.cluster->members().names(), [&](const std::string& peer) {
      return node_.diagnosis().links().rows(peer, node_.kinds()).size() == kRails;
    });
  }

 private:
  Async<> take_turn(std::shared_ptr<Exporter> partner) {
    Task task{.initiator = partner->node.settings().membership.name,
              .responder = node_.settings().membership.name,
              .transfer = node_.kinds().front(),
              .flow_label = flow_label_from(fleet_.dice.next())};
    co_await partner->perform(std::move(task));
  }

  void scrape() {
    const auto text = render_metrics({.node = node_}, exported_.rows(node_, Clock::now()));
    for (const auto line : split(text, "\n")) {
      if (!line.starts_with('#'))
        series_.insert(std::hash<std::string_view>()(line.substr(0, line.rfind(' '))));
    }
  }

  Fleet& fleet_;
  Node& node_;
  ExportedLinks exported_;
  std::set<size_t> series_;
};

// `faults` is how many the exporter should end with.
void run_lone_exporter(const Run& run, Scorecard& card, size_t faults, auto break_something) {
  Fleet fleet(run.model, Fleet::Exporters::on_call);
  break_something(fleet.hosts, fleet.fabric);

  const double before = peak_resident_mib();
  LoneExporter exporter(fleet);
  exporter.play_tournament();
  const double added = peak_resident_mib() - before;

  card.percent_at_least("peers measured", exporter.peers_with_links(), run.model.nodes - 1, 99.5);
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
  run_lone_exporter(run, card, 2,
                    [](Hosts&, Fabric& fabric) { fabric.port(kLoneNode, 0) = {Defect::slow_both, 0.6}; });
}

void scale_slow_uplinks(const Run& run, Scorecard& card) {
  run_lone_exporter(run, card, 0, [&](Hosts&, Fabric& fabric) {
    for (size_t rail = 0; rail < kRails; ++rail)
      fabric.rail(rail) = {.leaf = run.model.leaf_of(kLoneNode), .uplink_speed = 0.6};
  });
}

void scale_slow_host(const Run& run, Scorecard& card) {
  run_lone_exporter(run, card, 2, [](Hosts& hosts, Fabric&) { hosts.set_speed(kLoneNode, 0.6); });
}

}  // namespace fabricprobe::sim
