#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "probe/base/names.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/gid.hpp"

namespace fabricprobe {

struct PortId {
  std::string device;
  int number = 1;

  auto operator<=>(const PortId&) const = default;
};

inline std::string to_string(const PortId& id) { return id.device + ":" + std::to_string(id.number); }

enum class PortState : uint8_t { down, init, armed, active };
constexpr auto names_of(PortState) { return names("down", "init", "armed", "active"); }

enum class PhysicalState : uint8_t { sleep, polling, disabled, training, link_up, error_recovery, phy_test };
constexpr auto names_of(PhysicalState) {
  return names("sleep", "polling", "disabled", "training", "link_up", "error_recovery", "phy_test");
}

enum class LinkLayer : uint8_t { infiniband, ethernet };
constexpr auto names_of(LinkLayer) { return names("infiniband", "ethernet"); }

// `rc` devices take RC queue pairs connected by hand: InfiniBand, Omni-Path and RoCE.
enum class Transport : uint8_t { rc, iwarp, efa, other };
constexpr auto names_of(Transport) { return names("rc", "iwarp", "efa", "other"); }

struct PcieLink {
  double gigatransfers = 0;
  int lanes = 0;

  bool operator==(const PcieLink&) const = default;
};

inline std::string to_string(const PcieLink& link) {
  return fmt::format("{} GT/s x{}", link.gigatransfers, link.lanes);
}

// The payload rate, in one direction.
constexpr Rate pcie_rate(const PcieLink& link) {
  // Packets of 256 bytes with their framing, and 4 bytes each of flow control.
  double efficiency = 128.0 / 130 * 256 / (256 + 26 + 4);
  if (link.gigatransfers < 8) efficiency = 0.8 * 256 / (256 + 24 + 4);
  if (link.gigatransfers >= 64) efficiency = 236.0 / 256 * 256 / (256 + 16);  // flits
  return Rate::gigabits(link.gigatransfers * link.lanes * efficiency);
}

// What changes from moment to moment, and is cheap enough to poll.
struct PortStatus {
  std::optional<PortState> state;
  std::optional<PhysicalState> physical_state;

  bool active() const { return state == PortState::active; }
  bool operator==(const PortStatus&) const = default;
};

// Who has those virtual functions of a port whose counters this host cannot read.
enum class HiddenFunctions : uint8_t { none, in_pods, in_virtual_machines };

// All that sysfs says of one port. An empty string or optional is a value that it did not give.
struct Port {
  PortId id;
  PortStatus status;
  std::optional<LinkLayer> link_layer;
  Transport transport = Transport::rc;

  // Nominal, and known only while the port is active. For a bond, the sum of the members that are up.
  std::optional<Rate> rate;
  std::optional<int> lanes;
  bool fdr10 = false;    // has QDR's nominal rate, with less of it spent on line coding
  int bond_members = 1;  // configured, up or not
  int bond_members_up = 1;
  std::optional<int> mtu;       // RDMA MTU in bytes. sysfs has it for Ethernet only, by way of the netdev
  std::optional<int> lid;       // one that is down may still hold the last that it was given
  std::vector<Gid> gids;        // the entries in use
  std::vector<uint16_t> pkeys;  // the entries in use, in table order, with their membership bit

  std::string model;  // equal for like NICs
  std::string firmware;
  std::string guid;
  std::string netdev;
  bool netdev_is_lent = false;  // it has moved to another network namespace, as when a pod takes the NIC
  std::string cable;            // equal for the functions of one card that share a socket; empty if not known
  std::string pci_address;
  std::optional<PcieLink> pcie;          // as trained
  std::optional<PcieLink> pcie_capable;  // the lower of what the card and its slot can do
  std::optional<int> numa_node;
  bool virtual_function = false;
  HiddenFunctions hidden_functions = HiddenFunctions::none;

  bool operator==(const Port&) const = default;
};

}  // namespace fabricprobe
