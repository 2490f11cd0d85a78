#pragma once

#include <string_view>

namespace fabricprobe::metric {

// A name that ends in _total is a counter, and any other a gauge. All get the prefix fabricprobe_.
struct Definition {
  std::string_view name;
  std::string_view help;
};

// clang-format off
inline constexpr Definition
    kLinkBandwidth{"link_bandwidth_bytes_per_second", "Payload rate of the link's last timed transfer. Measured on the tournament, not at the scrape."},
    kLinkExpected{"link_expected_bytes_per_second", "Payload rate that the link should give."},
    kLinkPass{"link_pass", "The last confirmed verdict on the link: 1 for pass, 0 for fail."},
    kLinkLatency{"link_latency_seconds", "Median round trip of a small message."},
    kLinkTimestamp{"link_last_probe_timestamp_seconds", "When the link was last measured."},
    kLinkFault{"link_fault", "1 while a confirmed fault of the link stands."},

    kCableFault{"cable_fault", "1 while this node finds a link between two switches bad, or withdrawn from routing."},

    kPortUp{"port_up", "1 if the port is active."},
    kPortState{"port_state", "1 for the port's logical state."},
    kPortPhysicalState{"port_physical_state", "1 for the port's physical state."},
    kPortRate{"port_rate_bytes_per_second", "Nominal line rate that the port negotiated."},
    kPortIntendedRate{"port_intended_rate_bytes_per_second", "Nominal line rate that the port should have."},
    kPortMtu{"port_mtu_bytes", "The port's active RDMA MTU."},
    kPortInfo{"port_info", "The port's hardware."},
    kPortNeighbor{"port_neighbor_info", "The switch port at the other end of the port's cable."},
    kPortPcieSpeed{"port_pcie_transfers_per_second", "Speed at which the NIC's PCIe link trained."},
    kPortPcieMaxSpeed{"port_pcie_max_transfers_per_second", "Speed that both the NIC and its slot can do."},
    kPortPcieLanes{"port_pcie_lanes", "Width at which the NIC's PCIe link trained."},
    kPortPcieMaxLanes{"port_pcie_max_lanes", "Width that both the NIC and its slot can do."},
    kPortFlaps{"port_flaps_total", "Times that the port has gone down."},
    kPortLastChange{"port_last_change_timestamp_seconds", "When the port's state last changed."},
    kPortEvents{"port_events_total", "The port's own error and congestion counters."},
    kPortEventsSaturated{"port_events_saturated", "1 if the counter is stuck at its ceiling, and no longer counts."},
    kPortRawBitErrors{"port_raw_bit_error_ratio", "Share of the received bits that FEC corrected, between the last two readings."},
    kPortPause{"port_pause_seconds_total", "Time for which the port asked its switch to pause (transmit) or was asked to (receive), summed over priorities."},
    kPortNotProbed{"port_not_probed", "1 while the port takes no timed transfers."},
    kPortFault{"port_fault", "1 while this port itself is at fault."},
    kPortWarning{"port_warning", "1 while this port needs a look, though nothing proves it broken."},
    kPortFaultMeasured{"port_fault_measured_bytes_per_second", "The rate that shows the port's fault."},
    kPortFaultExpected{"port_fault_expected_bytes_per_second", "The rate that the faulty port should give."},
    kPortRatio{"port_bandwidth_ratio", "Median of measured over expected bandwidth with the last five peers."},
    kPortTimestamp{"port_last_bandwidth_probe_timestamp_seconds", "When the port last had a bandwidth reading with a peer."},
    kPortSpotRatio{"port_spot_ratio", "Measured over expected bandwidth in the port's last spot check."},
    kPortSpotTimestamp{"port_last_spot_check_timestamp_seconds", "When the port last had a spot check that gave a reading."},
    kPortLatestRatio{"port_latest_ratio", "Measured over expected bandwidth in the worse direction, from the source that has the newest reading."},
    kPortLatestTimestamp{"port_latest_timestamp_seconds", "When that source last gave a reading."},
    kPortFailingLinks{"port_failing_links", "Links from the port with a confirmed fault, whether or not they have series."},
    kLoopbackBandwidth{"loopback_bandwidth_bytes_per_second", "Payload rate from the port to itself. Says nothing of the cable."},
    kLoopbackPass{"loopback_pass", "1 if the last loopback probe passed. Says nothing of the cable."},

    kGpuInfo{"gpu_info", "The GPU that the port is paired with, and how its memory was last registered."},
    kGpuCopy{"gpu_copy_bytes_per_second", "Rate of copies between the host and the port's GPU, the slower way."},
    kGpuCopyExpected{"gpu_copy_expected_bytes_per_second", "Payload rate of what the GPU's PCIe slot can do."},
    kGpuNotProbed{"gpu_not_probed", "1 if the last try at the port's GPU memory was skipped."},

    kProbes{"probes_total", "Probes that the port has initiated and run."},
    kProbeFailures{"probe_failures_total", "Probes that failed, confirmed or not."},
    kProbesSkipped{"probes_skipped_total", "Probes, or their timed transfers, that were skipped or void."},
    kProbeBytes{"probe_bytes_total", "Payload of the timed transfers that the port has initiated."},
    kProbeSeconds{"probe_seconds_total", "Time for which the port has carried timed transfers, in either role."},

    kHostFault{"host_fault", "1 while every rail of this node is slow."},
    kHostWarning{"host_warning", "1 while this node's set-up needs a look."},
    kHealth{"health", "1 for the state that 'fabricprobe status' prints."},
    kBuildInfo{"build_info", "The exporter's version."},
    kNodeInfo{"node_info", "This node's name, as its peers' series have it."},
    kPorts{"ports", "RDMA ports that are watched."},
    kNoPorts{"no_ports_info", "Why no port is watched."},
    kPeers{"peers", "Other members of the cluster. 0 if the list does not have this node."},
    kPaused{"paused", "1 while probing to and from this node is paused."},
    kLeftInService{"left_in_service", "1 while the Slurm scripts leave this node in service, though it has a fault."},
    kReloadOk{"config_last_reload_successful", "0 while the configuration on disk is bad and the old one runs."},
    kClockOffset{"clock_offset_seconds", "This node's clock less the median of its last peers' clocks."},
    kListDiffers{"peer_list_differs", "1 if most of the last peers have another list of members."},
    kSysfsErrors{"sysfs_read_errors_total", "Failed reads of sysfs files that exist."},
    kLastScan{"last_scan_timestamp_seconds", "When the ports were last read."};
// clang-format on

}  // namespace fabricprobe::metric
