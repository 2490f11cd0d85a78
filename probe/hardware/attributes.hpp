#pragma once

#include <optional>
#include <string_view>

#include "probe/hardware/port.hpp"

// The formats of sysfs attributes. Text that is not understood gives an unknown value.
namespace fabricprobe {

// "4: ACTIVE", or either half of that.
std::optional<PortState> parse_port_state(std::string_view text);
// "5: LinkUp", or either half of that.
std::optional<PhysicalState> parse_physical_state(std::string_view text);
std::optional<LinkLayer> parse_link_layer(std::string_view text);
// From node_type, such as "1: CA", and the name of the PCI driver. Either may be empty.
Transport parse_transport(std::string_view node_type, std::string_view driver);

// Both from "2.5 Gb/sec (1X SDR)". A rate of 0 is unknown.
std::optional<Rate> parse_port_rate(std::string_view text);
std::optional<int> parse_lanes(std::string_view text);

// "16.0 GT/s PCIe" and "16".
std::optional<PcieLink> parse_pcie_link(std::string_view speed, std::string_view width);

// "0x3a4" or "932".
std::optional<int> parse_integer(std::string_view text);

}  // namespace fabricprobe
