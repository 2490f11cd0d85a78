#include "tests/sim/scenarios.hpp"

namespace fabricprobe::sim {
namespace {

constexpr size_t kBadCablesOfARail = 5;

// A cable that lets no trace through is named by what lies on either side of it.
bool names_cable(const Cable& named, const CableId& cable, const Model& model, const CableDefect& defect) {
  if (defect.kind != CableDefect::Kind::drops_all) return named.exact && named.to == cable.address();
  const auto leaf = fmt::format("leaf{}.{}", cable.rail, cable.lower);
  const auto spine = cable.to_core ? cable.lower % model.spines() : cable.upper;
  if (!cable.to_core && cable.upwards) return named.from == leaf && named.to.empty();
  // The cable before it may come from any switch of the tier below, or above.
  for (size_t lower = 0; lower < std::max(model.leaves(), model.pods() * model.spines()); ++lower) {
    const auto comes_by = [&](bool to_core, size_t upper, bool upwards) {
      return named.from == CableId{cable.rail, to_core, lower, upper, upwards}.address();
    };
    const bool is_same_spine = lower % model.spines() == spine;
    if (cable.to_core && cable.upwards && comes_by(false, spine, true)) return named.to.empty();
    if (cable.to_core && !cable.upwards && is_same_spine && comes_by(true, cable.upper, true))
      return named.to.empty();
    if (cable.to_core || named.to != leaf) continue;
    for (size_t core = 0; core < model.spines(); ++core) {
      if (comes_by(false, spine, true) || (is_same_spine && comes_by(true, core, false))) return true;
    }
  }
  return false;
}

size_t cable_findings(Fleet& fleet, size_t node) {
  const auto exporter = fleet.exporter(node);
  if (!exporter || !exporter->alive()) return 0;
  return std::ranges::count_if(exporter->node.findings(),
                               [](const Fault& fault) { return fault.cable.has_value(); });
}

}  // namespace

void bad_cables(const Run& run, Scorecard& card) {
  auto model = run.model;
  model.busy_nodes = 0.5;
  Fleet fleet(model);
  run_for(30s);
  auto& bad = fleet.fabric.bad_cables;
  while (bad.size() < kBadCablesOfARail * kRails) {
    const auto kind = static_cast<CableDefect::Kind>(bad.size() / kRails % 4);
    bad.try_emplace(CableId::at_random(model, bad.size() % kRails, fleet.dice), kind,
                    kind == CableDefect::Kind::slow ? fleet.dice.between(0.25, 0.75) : 1);
  }
  const auto began = Clock::now();
  run_for(run.length);

  std::map<CableId, Duration> named;
  std::set<std::string> alerts;
  std::set<std::string> wrong;
  for (const auto& alarm : fleet.alarms) {
    if (!alarm.fault.cable) continue;
    const auto& said = *alarm.fault.cable;
    const auto cable = std::ranges::find_if(
        bad, [&](const auto& each) { return names_cable(said, each.first, model, each.second); });
    alerts.insert(said.id);
    if (cable != bad.end()) named.try_emplace(cable->first, alarm.at - began);
    if (cable == bad.end() && wrong.insert(said.id).second) explain(alarm);
  }
  std::map<std::string_view, std::vector<double>> delays;
  for (const auto& [cable, defect] : bad) {
    const auto* kind = defect.is_dead()                          ? "a dead cable"
                       : defect.kind == CableDefect::Kind::lossy ? "a lossy cable"
                                                                 : "a slow cable";
    for (const auto* group : {kind, "any"})
      delays[group].push_back(named.contains(cable) ? to_seconds(named[cable]) : INFINITY);
    if (!named.contains(cable))
      fmt::print(stderr, "  missed {}, {} at {:.2f}\n", cable.address(), kind, defect.speed);
  }
  card.percent_at_least("recall", named.size(), bad.size(), 99);
  card.percent_at_least("precision", named.size(), named.size() + wrong.size(), 99);
  for (auto& [group, times] : delays) {
    std::ranges::sort(times);
    const auto what = fmt::format("median time to name {}", group);
    if (group != "any") Scorecard::note(what, times[times.size() / 2], " s");
    if (group == "any") card.at_most(what, times[times.size() / 2], 60, " s");
  }
  Scorecard::note("alerts", static_cast<double>(alerts.size()));
  size_t most = 0;
  for (size_t node = 0; node < model.nodes; ++node) most = std::max(most, cable_findings(fleet, node));
  card.at_most("cable series of any one node", static_cast<double>(most), 8 * kRails);

  bad.clear();
  run_for(1min);
  size_t left = 0;
  for (size_t node = 0; node < model.nodes; ++node) left += cable_findings(fleet, node);
  Scorecard::note("reports that stand a minute after the repair", static_cast<double>(left));
  card.no_port_accused(fleet);
  card.no_harm(fleet);
}

void withdrawn_uplink(const Run& run, Scorecard& card) {
  Fleet fleet(run.model);
  run_for(run.length);
  const CableId uplink{fleet.dice.below(kRails), false, fleet.dice.below(run.model.leaves()), 0};
  fleet.fabric.withdrawn_uplinks.insert(uplink);
  const auto began = Clock::now();
  run_for(run.length);
  std::optional<Time> first;
  size_t others = 0;
  for (const auto& warning : fleet.warnings) {
    if (!warning.fault.cable) continue;
    const bool is_it = warning.fault.cable->to == uplink.address();
    others += !is_it;
    if (is_it && !first) first = warning.at;
  }
  card.at_most("warned of after", first ? to_seconds(*first - began) : INFINITY, to_seconds(run.length),
               " s");
  card.none("warnings of other uplinks", others);
  card.no_harm(fleet);
}

}  // namespace fabricprobe::sim
