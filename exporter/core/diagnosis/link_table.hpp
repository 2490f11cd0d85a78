#pragma once

#include <unordered_map>
#include <utility>

#include "exporter/config/hosts/members.hpp"
#include "exporter/core/verdict/probe_result.hpp"

namespace fabricprobe {

// A link from this node, as one kind of probe sees it.
struct LinkKey {
  PortId port;
  std::string peer;
  PortId peer_port;
  std::optional<TransferKind> transfer;  // without one, the light probe

  auto operator<=>(const LinkKey&) const = default;
};

// The last reading of every link, packed: at 10,000 peers there are hundreds of thousands.
class LinkTable {
 public:
  struct Reading {
    Time at{};
    float value = 0;  // bytes per second, or for the light probe seconds; 0 if there is none
    float expected = 0;
    uint16_t port = 0;
    uint16_t peer_port = 0;
    uint8_t kind = 0;
    uint8_t strikes = 0;  // failures since the last pass
    bool passed = false;  // with no confirmed failure since
  };

  // Makes an entry if there is none. Null past the limit on the ports that peers may name.
  Reading* entry(const LinkKey& key);
  Reading* find(const LinkKey& key);
  const Reading* find(const LinkKey& key) const;
  // The light-probe keys of the links to one peer.
  std::vector<LinkKey> links_to(const std::string& peer) const;

  void forget(const LinkKey& link);
  void keep_only(const Members& members);

 private:
  std::optional<uint16_t> number_of(const PortId& port) const;
  std::optional<uint16_t> enrol(const PortId& port);

  std::vector<PortId> port_names_;
  std::unordered_map<std::string, std::vector<Reading>> peers_;
};

}  // namespace fabricprobe
