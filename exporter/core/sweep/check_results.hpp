#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/verdict/port_facts.hpp"

namespace fabricprobe {

// What a `check` found. Text in it comes from hosts and from the command line.
struct CheckResults {
  struct HostPort {
    PortId id;
    std::string rail;
    std::optional<int> numa_node;
    std::optional<SwitchPort> neighbor;
    PortFacts facts;
  };
  struct Host {
    std::string name;
    std::vector<HostPort> ports;
    std::string unreachable;   // why; empty if it answered
    bool none_chosen = false;  // of its ports, by the operator
  };

  // One direction of one link with one kind of transfer. Packed, since 256 nodes have 1.5 million.
  struct Link {
    static constexpr uint8_t kNoPort = 0xff;

    uint32_t host = 0;  // the initiator
    uint32_t peer = 0;  // the same for a loopback
    uint8_t port = kNoPort;
    uint8_t peer_port = kNoPort;
    std::optional<TransferKind> transfer;  // without one, latency only
    std::optional<Reason> reason;          // none for a pass; a skip if the link went unmeasured
    Blame blame = Blame::unknown;          // of a failure
    std::optional<Role> caused_by;         // of a skip that one end asked for
    uint32_t detail = 0;                   // an index into `details`
    float bandwidth = 0;                   // bytes per second; 0 for none, here and below
    float expected = 0;
    float latency = 0;  // seconds
    uint32_t attempts = 0;
    uint32_t failed_attempts = 0;

    bool passed() const { return !reason; }
    bool failed() const { return reason && !is_skip(*reason); }
    bool unmeasured() const { return reason && is_skip(*reason); }
  };

  struct Suspect {
    uint32_t host = 0;
    Fault fault;  // of a port, or of the whole host
  };

  std::vector<Host> hosts;
  std::vector<Link> links;
  std::vector<std::string> details{""};
  std::vector<Suspect> suspects;  // the worst first
  std::vector<Suspect> warnings;
  std::vector<Suspect> cables;  // between switches, each with a host that saw it
  // Each direction of the cables between switches that the cabling file lists, and those that a probe took.
  size_t cable_directions = 0;
  std::set<std::string> directions_covered;
  bool must_cover = false;
  std::vector<std::string> directions_missed;  // in words, if all were to be covered
  std::string command;
  double pass_ratio = 0;
  bool against_line_rate = false;
  WallTime began;
  Duration took{};
  bool interrupted = false;

  // The links that a host would have had with every other, had it answered: as unmeasured ones.
  void add_links_of_absent_hosts(std::span<const std::optional<TransferKind>> kinds);
  // 1 if anything failed; else 2 if anything went unmeasured; else 0.
  int exit_code() const;
};

}  // namespace fabricprobe
