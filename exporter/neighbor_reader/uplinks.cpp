#include "exporter/neighbor_reader/uplinks.hpp"

namespace fabricprobe {

std::vector<SeenUplink> UplinkReader::look(const PortId& port, const SwitchPort& leaf, bool wanted,
                                           std::span<const SeenUplink> before, Time now) {
  std::vector<SeenUplink> uplinks;
  for (const auto& uplink : before) {
    if (uplink.device == to_string(port) && uplink.near.port.id == leaf.id)
      uplinks.emplace_back(uplink).current = false;
  }
  auto& backoff = backoffs_[leaf.id];
  if (now < backoff.next || (!read_once_.insert(leaf.id).second && !wanted)) return uplinks;
  if (read(port, uplinks, now)) {
    backoff = {};
  } else {
    backoff.refused(2 * interval_, now);
  }
  return uplinks;
}

bool UplinkReader::read(const PortId& port, std::vector<SeenUplink>& uplinks, Time now) {
  auto management = ports_.of(port);
  const auto leaf = management ? management->node({}) : std::nullopt;
  const auto whole = leaf ? management->link({}, 0) : std::nullopt;
  if (!whole) return false;
  for (int number = 1; number <= leaf->ports; ++number) {
    const auto link = management->link({}, number);
    if (!link) return false;
    const SwitchPort near{leaf->entry.name, std::to_string(number), leaf->entry.id};
    const auto known =
        std::ranges::find(uplinks, near.port, [](const SeenUplink& each) { return each.near.port.port; });
    auto seen = link->lanes > 0 ? read_far_end(*management, near, number, now) : std::nullopt;
    // Without an answer from there, it still leads where it did.
    if (!seen && known != uplinks.end()) seen = {.far = {known->far.port}, .far_model = known->far_model};
    if (known != uplinks.end()) uplinks.erase(known);
    if (!seen || seen->far.port.id.empty() || link->disabled) continue;
    seen->device = to_string(port);
    seen->near.port = near;
    seen->lanes = link->lanes;
    seen->lane_gigabits = link->lane_gigabits;
    management->read_errors(whole->lid, number, seen->near);
    uplinks.push_back(std::move(*seen));
  }
  return true;
}

// Of a host, it is empty.
std::optional<SeenUplink> UplinkReader::read_far_end(Management& management, const SwitchPort& near,
                                                     int number, Time now) {
  auto& backoff = backoffs_[near.id + ":" + near.port];
  if (now < backoff.next) return std::nullopt;
  const Management::Path path{static_cast<uint8_t>(number)};
  const auto far = management.node(path);
  const auto whole = far && far->is_switch ? management.link(path, 0) : std::nullopt;
  if (!far || (far->is_switch && !whole)) {
    backoff.refused(2 * interval_, now);
    return std::nullopt;
  }
  backoff = {};
  SeenUplink uplink{.far = {far->entry}, .far_model = far->model};
  if (whole) management.read_errors(whole->lid, std::stoi(far->entry.port), uplink.far);
  return uplink;
}

}  // namespace fabricprobe
