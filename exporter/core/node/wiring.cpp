#include "exporter/core/node/wiring.hpp"

#include <ranges>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// A review sorts the members of every rail.
constexpr Duration kReviewTimeForEachMember = 10ms;
constexpr size_t kMostRails = 64;

// Each name by which a file may call the port.
bool goes_by(const Port& port, const std::string& name) {
  return std::ranges::any_of(
      std::array{&port.id.device, &port.netdev, &port.pci_address}, [&](const auto* own) {
        return !own->empty() &&
               (name == lower(*own) || name == fmt::format("{}:{}", lower(*own), port.id.number));
      });
}

bool agree(const PlannedCable& planned, const SeenCable& seen) {
  return is_same_switch(planned.end, seen.end) && may_be_same_port(planned.end, seen.end);
}

}  // namespace

void Wiring::configure(std::shared_ptr<const Cluster> declared, std::optional<size_t> self,
                       CablingPlan plan) {
  // What has been learnt outlasts a change of the members.
  for (auto& [rail, leaves] : leaves_) {
    const auto before = std::exchange(leaves, std::vector<uint32_t>(declared->members().size()));
    for (size_t i = 0; i < before.size(); ++i) {
      if (const auto member = declared->members().find(declared_->members()[i])) leaves[*member] = before[i];
    }
  }
  seeded_.clear();
  declared_ = std::move(declared);
  self_ = self;
  plan_ = std::move(plan);
  has_news_ = true;
  next_review_ = {};
}

bool Wiring::set_seen(std::vector<SeenCable> cables) {
  if (cables == seen_) return false;
  seen_ = std::move(cables);
  return has_news_ = true;
}

const PlannedCable* Wiring::planned_for(const Port& port) const {
  const auto cable =
      std::ranges::find_if(plan_.own, [&](const auto& row) { return goes_by(port, row.device); });
  return cable == plan_.own.end() ? nullptr : &*cable;
}

const SeenCable* Wiring::seen_at(const Port& port) const {
  const auto cable =
      std::ranges::find_if(seen_, [&](const auto& row) { return goes_by(port, lower(row.device)); });
  // A bond has several cables.
  return cable == seen_.end() || port.bond_members > 1 ? nullptr : &*cable;
}

void Wiring::note(const std::string& rail, size_t member, uint32_t leaf) {
  if (leaves_.size() >= kMostRails && !leaves_.contains(rail)) return;
  auto& leaves = leaves_[rail];
  leaves.resize(declared_->members().size());
  has_news_ |= std::exchange(leaves[member], leaf) != leaf;
}

void Wiring::place(LocalPort& port) {
  auto& view = port.view;
  const auto* planned = planned_for(port.report.port);
  const auto* seen = seen_at(port.report.port);
  view.can_read_leaf =
      seen != nullptr && seen->current && port.active() && view.link_layer == LinkLayer::infiniband;
  // The plan keeps its spelling where the two agree. It also wins over an old answer while the link is up,
  // since the cable may have been moved.
  if (planned != nullptr && seen != nullptr && (agree(*planned, *seen) || (!seen->current && port.active())))
    seen = nullptr;
  if (planned == nullptr && seen == nullptr) {
    // A device that has vanished has taken its netdev's name along.
    if (!port.present) return;
    view.neighbor.reset();
    view.leaf.reset();
    auto told = plan_.leaves_to_tell.find(view.rail);
    if (told == plan_.leaves_to_tell.end()) told = plan_.leaves_to_tell.find("");
    if (told == plan_.leaves_to_tell.end() || !self_) return;
    view.leaf = told->second;
    return note(view.rail, *self_, told->second);
  }
  const auto& end = seen != nullptr ? seen->end : planned->end;
  has_news_ |= std::exchange(view.neighbor, end) != end;
  view.leaf = switch_number(planned != nullptr && is_same_switch(planned->end, end) ? planned->end : end);
  if (!self_) return;
  if (planned != nullptr && seeded_.insert(view.rail).second) {
    for (const auto [member, leaf] : std::views::enumerate(plan_.leaves.at(planned->device))) {
      if (leaf != 0) note(view.rail, member, leaf);
    }
  }
  note(view.rail, *self_, *view.leaf);
}

void Wiring::learn(size_t member, std::span<const PortView> theirs, size_t own_ports) {
  for (const auto& port : theirs) {
    // On a node of another model, the same number is another rail.
    if (port.leaf && (port.rail_declared || theirs.size() == own_ports)) note(port.rail, member, *port.leaf);
  }
}

std::optional<uint32_t> Wiring::leaf_of(size_t member, const std::string& rail) const {
  const auto leaves = leaves_.find(rail);
  if (leaves == leaves_.end() || leaves->second[member] == 0) return std::nullopt;
  return leaves->second[member];
}

// Where each leaf serves certain rails, nearly all nodes under it have those rails there. Under a top-of-rack
// switch they have every rail there, so no port stands out.
std::string Wiring::break_of_pattern(const PortView& port) const {
  if (!self_ || !port.leaf || !leaves_.contains(port.rail)) return {};
  const auto& own_rail = leaves_.at(port.rail);
  size_t nodes = 0;
  std::map<std::string_view, size_t> by_rail;
  for (size_t member = 0; member < own_rail.size(); ++member) {
    if (member == *self_ || own_rail[member] == 0) continue;
    bool is_under_it = false;
    for (const auto& [rail, leaves] : leaves_) {
      if (leaves[member] != *port.leaf) continue;
      is_under_it = true;
      ++by_rail[rail];
    }
    nodes += is_under_it;
  }
  if (nodes + 1 < kThresholds.nodes_in_pattern) return {};
  const auto is_pattern = [&](size_t count) {
    return static_cast<double>(count) >= kThresholds.share_in_pattern * static_cast<double>(nodes);
  };
  const auto usual = *std::ranges::max_element(by_rail, {}, [](const auto& rail) { return rail.second; });
  if (!is_pattern(usual.second) || !is_pattern(nodes - by_rail[port.rail])) return {};
  return fmt::format("it is on rail {}, and {} other nodes have rail {} on that switch", port.rail,
                     usual.second, usual.first);
}

std::string Wiring::miscabling_of(const LocalPort& port) const {
  const auto* seen = seen_at(port.report.port);
  if (seen == nullptr || !seen->current) return {};
  const auto* planned = planned_for(port.report.port);
  if (planned == nullptr) return break_of_pattern(port.view);
  return agree(*planned, *seen) ? "" : "the plan has " + to_string(planned->end);
}

std::shared_ptr<const Cluster> Wiring::review(std::span<LocalPort> ports, Time now) {
  if (!has_news_ || now < next_review_ || !declared_) return nullptr;
  has_news_ = false;
  next_review_ = now + kReviewTimeForEachMember * declared_->members().size();
  for (auto& port : ports) port.miscabling = miscabling_of(port);
  return leaves_.empty() ? nullptr : std::make_shared<Cluster>(declared_->with_leaves(leaves_));
}

}  // namespace fabricprobe
