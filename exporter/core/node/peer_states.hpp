#pragma once

#include <map>

#include "exporter/core/verdict/view.hpp"

namespace fabricprobe {

// How a peer was when this node last met it, or tried to.
struct PeerState {
  struct BadPort {
    std::string rail;
    std::string text;  // "mlx5_3:1 fails on transmit"
  };

  Time at;
  std::optional<Reason> absence;  // why it takes no probes
  std::vector<BadPort> ports;

  static PeerState of(const NodeView& peer, Time now);
  bool is_well() const { return !absence && ports.empty(); }
};

// Only of those that were not well.
using PeerStates = std::map<std::string, PeerState>;

}  // namespace fabricprobe
