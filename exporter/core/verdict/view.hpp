#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "exporter/core/verdict/task.hpp"
#include "probe/base/operation.hpp"
#include "probe/base/reason.hpp"
#include "probe/hardware/port.hpp"
#include "probe/hardware/switch_port.hpp"

namespace fabricprobe {

// One thing that can be wrong with a port: getting through at all, or speed in one direction with one memory.
class Ability {
 public:
  static constexpr size_t kCount = 1 + 2 * kNames<Memory>.size();

  constexpr explicit Ability(size_t index) : index_(index) {}
  static constexpr Ability reach() { return Ability(0); }
  static constexpr Ability speed(Memory memory, Direction direction) {
    return Ability(1 + 2 * index_of(memory) + index_of(direction));
  }

  static constexpr Ability of(const std::optional<TransferKind>& transfer, Direction direction) {
    return transfer ? speed(transfer->memory, direction) : reach();
  }

  // What a probe tests at the end that starts it. Without a transfer, it is the light probe.
  static constexpr Ability at_initiator(const std::optional<TransferKind>& transfer) {
    return transfer ? speed(transfer->memory, initiator_direction(transfer->operation)) : reach();
  }

  constexpr size_t index() const { return index_; }
  std::string name() const {
    return timed() ? fmt::format("{}_{}", name_of(memory()), name_of(direction())) : "reach";
  }
  constexpr bool timed() const { return index_ != 0; }
  constexpr Memory memory() const { return timed() ? static_cast<Memory>((index_ - 1) / 2) : Memory::host; }
  constexpr Direction direction() const {
    return timed() ? static_cast<Direction>((index_ - 1) % 2) : Direction::both;
  }
  // What the same probe tests at the other end.
  constexpr Ability mirrored() const { return timed() ? speed(memory(), opposite(direction())) : *this; }
  bool operator==(const Ability&) const = default;

 private:
  size_t index_;
};

// `failing` has three straight failures and no verdict, yet or for want of witnesses.
enum class Standing : uint8_t { healthy, suspect, failing, faulted };
constexpr auto names_of(Standing) { return names("healthy", "suspect", "failing", "faulted"); }

// How a port has fared lately, by ability.
struct PortHealth {
  std::array<Standing, Ability::kCount> standings{};
  std::array<uint8_t, Ability::kCount> recent_failures{};  // of the last 64 first attempts
  unsigned failing_afar = 0;  // a bit for each ability that fails with nearly every partner in the tournament
  bool may_lose_packets = false;  // probes found it slow, and not for its PCIe link, its GPU or the host

  Standing standing(Ability ability) const { return standings[ability.index()]; }
  bool fails_afar(Ability ability) const { return (failing_afar >> ability.index() & 1U) != 0; }
  // Whether a known fault of the port accounts for a failure in `ability`. Heavy loss can break light probes
  // too, a port that cannot be reached has no speed, and a bad cable slows every memory.
  bool explains(Ability ability) const {
    if (!ability.timed()) return standing(ability) == Standing::faulted || may_lose_packets;
    return standing(ability) == Standing::faulted ||
           standing(Ability::speed(Memory::host, ability.direction())) == Standing::faulted ||
           standing(Ability::reach()) == Standing::faulted;
  }
};

// What a port should be able to carry.
struct Capacity {
  Rate data_rate;  // the intended rate, less line coding
  Rate line_rate;
  int mtu = 0;
  int header_bytes = 0;
  std::optional<Rate> pcie;
  std::optional<Rate>
      actual;  // the most that its link and its PCIe slot carry as they trained, headers included
};

// What a node tells its peers about one port.
struct PortView {
  PortId id;
  std::string rail;
  bool rail_declared = false;
  std::optional<LinkLayer> link_layer;
  std::string subnet;
  bool cabled_directly = false;  // to one peer, so that it reaches only its own subnet
  std::string pci_address;
  std::vector<uint32_t> reached;  // the kinds of port that it has ever exchanged a message with
  std::vector<uint16_t> pkeys;
  int bond_members = 1;
  std::vector<std::string> addresses;  // of its IP interface
  std::optional<int> numa_node;
  std::optional<SwitchPort> neighbor;
  std::optional<uint32_t> leaf;  // equal for the ports under one switch
  std::string gateway;           // the first hop of its last trace
  bool can_read_leaf = false;    // fabricprobe-neighbors runs, and its InfiniBand switch answers

  // As negotiated, and only if the operator declared none: peers learn from these what is usual.
  std::string model;
  std::optional<Rate> rate;
  std::optional<int> mtu;

  std::optional<Capacity> capacity;
  std::optional<Problem> unusable;      // for any probe
  std::optional<Reason> occupied;       // for timed transfers
  std::optional<Problem> condition;     // a fault that shows without any probe, and makes probes fail
  std::optional<Problem> gpu_obstacle;  // to transfers in GPU memory
  bool gpu_slot_is_slow = false;
  std::optional<Rate> gpu_slot_rate;
  PortHealth health;

  // By direction: what it reads when nothing else holds it back, as a share of the expected rate. 0 if
  // unknown.
  std::array<float, 2> level{};
  bool passes_lately = false;  // so that a low spot check with it counts against the other port
  // Since any port of this rail, anywhere in the fleet, carried a job that left no gaps.
  std::optional<Duration> steady_job_ago;
  std::optional<Duration> went_down_ago;  // if that was lately
};

// Ports of one model in one slot are taken to be on one fabric. Of others, only a probe can tell.
uint32_t kind_of(const PortView& port);
// A port that has reached this many kinds is taken to reach all.
constexpr size_t kMostKindsReached = 8;
bool has_reached(const PortView& port, const PortView& other);

// Whether the cables rule out that the two meet.
inline bool cabled_apart(const PortView& a, const PortView& b) {
  return (a.cabled_directly || b.cabled_directly) && a.subnet != b.subnet;
}

// Whether routers lie between the two. A bond would hash each flow once more.
inline bool is_routed(const PortView& a, const PortView& b) {
  return a.link_layer == LinkLayer::ethernet && !a.subnet.empty() && !b.subnet.empty() &&
         a.subnet != b.subnet && a.bond_members == 1 && b.bond_members == 1;
}

// The link layer of a missing device may be unknown.
inline bool may_share_a_fabric(const PortView& a, const PortView& b) {
  return !a.link_layer || !b.link_layer || a.link_layer == b.link_layer;
}

struct NodeView {
  std::string name;   // as in the member list
  std::string label;  // for people: differs from the name where the list holds addresses
  bool paused = false;
  std::vector<PortView> ports;
  std::optional<Duration> job_ago;  // since any port of the fleet carried a job
};

}  // namespace fabricprobe
