#include "exporter/core/diagnosis/link_table.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMostPortNames = 4096;
constexpr size_t kMostReadingsPerPeer = 2048;

uint8_t kind_number(const std::optional<TransferKind>& kind) {
  return kind ? 1 + index_of(kind->operation) + kNames<Operation>.size() * index_of(kind->memory) : 0;
}

}  // namespace

std::optional<uint16_t> LinkTable::number_of(const PortId& port) const {
  const auto found = std::ranges::find(port_names_, port);
  return found == port_names_.end() ? std::nullopt : std::optional<uint16_t>(found - port_names_.begin());
}

std::optional<uint16_t> LinkTable::enrol(const PortId& port) {
  if (const auto known = number_of(port); known || port_names_.size() == kMostPortNames) return known;
  port_names_.push_back(port);
  return port_names_.size() - 1;
}

const LinkTable::Reading* LinkTable::find(const LinkKey& key) const {
  const auto peer = peers_.find(key.peer);
  if (peer == peers_.end()) return nullptr;
  const auto kind = kind_number(key.transfer);
  const auto found = std::ranges::find_if(peer->second, [&](const Reading& reading) {
    return reading.kind == kind && port_names_[reading.port] == key.port &&
           port_names_[reading.peer_port] == key.peer_port;
  });
  return found == peer->second.end() ? nullptr : &*found;
}

LinkTable::Reading* LinkTable::find(const LinkKey& key) {
  return const_cast<Reading*>(std::as_const(*this).find(key));
}

LinkTable::Reading* LinkTable::entry(const LinkKey& key) {
  if (auto* known = find(key)) return known;
  const auto port = enrol(key.port);
  const auto peer_port = enrol(key.peer_port);
  auto& readings = peers_[key.peer];
  if (!port || !peer_port || readings.size() == kMostReadingsPerPeer) return nullptr;
  return &readings.emplace_back(
      Reading{.port = *port, .peer_port = *peer_port, .kind = kind_number(key.transfer)});
}

std::vector<LinkKey> LinkTable::links_to(const std::string& peer) const {
  std::vector<LinkKey> links;
  if (const auto found = peers_.find(peer); found != peers_.end()) {
    for (const auto& reading : found->second) {
      if (reading.kind == 0)
        links.push_back({port_names_[reading.port], peer, port_names_[reading.peer_port]});
    }
  }
  std::ranges::sort(links);
  return links;
}

void LinkTable::forget(const LinkKey& link) {
  std::erase_if(peers_[link.peer], [&](const Reading& reading) {
    return port_names_[reading.port] == link.port && port_names_[reading.peer_port] == link.peer_port;
  });
}

void LinkTable::keep_only(const Members& members) {
  std::erase_if(peers_, [&](const auto& peer) { return !members.find(peer.first); });
}

}  // namespace fabricprobe
