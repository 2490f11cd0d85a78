#pragma once

#include <deque>

#include "exporter/core/schedule/scheduler.hpp"
#include "exporter/core/verdict/view.hpp"

namespace fabricprobe {

struct LocalPort;

// What a port's trouble has in common with other nodes'.
struct PortSharing {
  std::optional<Reason> widespread;  // the condition that most of the fleet has on this rail
  std::optional<Time> outage;        // the last time that it went down together with other ports
  std::deque<Time> outages;          // those of the last minutes, each a minute or more after the one before
};

// Ports that go down together point at their switch. So a node whose port has trouble greets some near nodes,
// and some from all over the fleet, and compares.
class SharedTrouble {
 public:
  // The nodes to greet now.
  std::vector<size_t> due(const Membership& membership, std::span<const LocalPort> ports, Duration slot,
                          Time now);
  void met(size_t member, std::span<const PortView> theirs, Time now);
  // Says whether that was the last greeting. The ports then have their news.
  bool returned(std::span<LocalPort> ports, Time now);

 private:
  struct TheirPort {
    std::string rail;
    std::optional<uint32_t> leaf;
    std::optional<Reason> condition;
    std::optional<Time> went_down;
  };
  struct Asked {
    bool from_afar = false;
    std::vector<TheirPort> ports;
  };

  void compare(LocalPort& port, Time now) const;

  std::map<size_t, Asked> asked_;
  size_t under_way_ = 0;
  std::vector<std::pair<std::optional<Time>, std::optional<Reason>>> troubles_;  // by port, as last seen
  Time news_at_{};
  Time next_round_ = Time::max();
};

}  // namespace fabricprobe
