#include "probe/hardware/physical_sources.hpp"

#include <fnmatch.h>

#include <array>

#include "probe/base/text.hpp"
#include "probe/hardware/netdev.hpp"
#include "probe/hardware/pci.hpp"

namespace fabricprobe {
namespace {

// The names of one value among a netdev's statistics, as shell patterns. The first that matches is used.
using StatisticNames = std::array<const char*, 3>;

// The kernel's name for all drivers comes first, then those of mlx5, bnxt and ionic.
constexpr auto kEventStatistics = std::to_array<std::pair<Counter, StatisticNames>>({
    {Counter::fec_corrected_bits, {"fec/corrected_bits", "rx_corrected_bits_phy", "rx_corrected_bits"}},
    {Counter::fec_corrected_blocks, {"fec/corrected_blocks", "rx_fec_corrected_blocks"}},
    {Counter::fec_uncorrectable_blocks, {"fec/uncorrectable_blocks", "rx_fec_uncorrectable_blocks"}},
    {Counter::uncorrected_symbols, {"rx_pcs_symbol_err_phy", "rx_pcs_symbol_err"}},
    {Counter::pause_storms, {"tx_pause_storm_error_events"}},
});
// All in microseconds.
constexpr StatisticNames kPauseSent{"tx_*_pause_duration", "pfc_pri?_tx_duration_us",
                                    "tx_pripause_?_1us_count"};
constexpr StatisticNames kPauseReceived{"rx_*_pause_duration", "pfc_pri?_rx_duration_us",
                                        "rx_pripause_?_1us_count"};

// Each end of a PCIe link counts the errors in what it receives, so the bridge above the NIC has the other
// half.
struct AerFile {
  Counter of_nic;
  Counter of_bridge;
  const char* name;
  std::string_view total;
};
constexpr auto kAerFiles = std::to_array<AerFile>({
    {Counter::pcie_correctable, Counter::pcie_bridge_correctable, "aer_dev_correctable", "TOTAL_ERR_COR"},
    {Counter::pcie_nonfatal, Counter::pcie_bridge_nonfatal, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"},
    {Counter::pcie_fatal, Counter::pcie_bridge_fatal, "aer_dev_fatal", "TOTAL_ERR_FATAL"},
});

std::vector<uint64_t> values_named(const StatisticNames& patterns, const NetdevStatistics& statistics) {
  std::vector<uint64_t> values;
  for (const auto* pattern : patterns) {
    if (pattern == nullptr || !values.empty()) break;
    for (const auto& [name, value] : statistics) {
      // All ones is the kernel's mark for a value that was not filled in.
      if (value != UINT64_MAX && ::fnmatch(pattern, name.c_str(), 0) == 0) values.push_back(value);
    }
  }
  return values;
}

// Empty unless every cable has some. A sum that left one out would leap when that one came back.
std::vector<uint64_t> values_named(const StatisticNames& patterns, std::span<const NetdevStatistics> cables) {
  std::vector<uint64_t> all;
  for (const auto& statistics : cables) {
    const auto values = values_named(patterns, statistics);
    if (values.empty()) return {};
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

void add_pcie_errors(const std::filesystem::path& function, std::map<Counter, uint64_t>& events) {
  for (const auto& file : kAerFiles) {
    for (const auto& [counter, folder] :
         {std::pair(file.of_nic, function), std::pair(file.of_bridge, function.parent_path())}) {
      const auto text = read_bytes(folder / file.name);
      const auto words = split(text, kBlanks);
      if (words.size() < 2 || words[words.size() - 2] != file.total) continue;
      if (const auto total = parse_number<uint64_t>(words.back())) events[counter] = *total;
    }
  }
}

}  // namespace

PhysicalCounters physical_counters_in(std::span<const NetdevStatistics> cables) {
  PhysicalCounters counters;
  for (const auto& [counter, patterns] : kEventStatistics) {
    for (const auto value : values_named(patterns, cables)) counters.events[counter] += value;
  }
  for (const auto value : values_named(kPauseSent, cables)) counters.pause_sent.emplace_back(value);
  for (const auto value : values_named(kPauseReceived, cables)) counters.pause_received.emplace_back(value);
  return counters;
}

PhysicalCounters read_physical_counters(SysfsFiles& files, const std::filesystem::path& device_folder,
                                        const std::filesystem::path& netdevs, const std::string& netdev) {
  auto function = find_pci_function(device_folder);
  std::vector<NetdevStatistics> cables;
  for (const auto& name : netdev.empty() ? std::vector<std::string>() : netdevs_below(netdevs, netdev)) {
    // A bond or a VLAN has no cable of its own.
    if (netdevs_below(netdevs, name).size() > 1) continue;
    const auto index = files.text(netdevs / name / "ifindex", SysfsFiles::OnFailure::ignore);
    cables.push_back(read_netdev_statistics(name, parse_number<unsigned>(index).value_or(0)));
    // The traffic of a software device crosses the PCIe link of the NIC below it.
    if (!function) function = find_pci_function(netdevs / name);
  }
  auto counters = physical_counters_in(cables);
  if (function) add_pcie_errors(function->folder, counters.events);
  return counters;
}

}  // namespace fabricprobe
