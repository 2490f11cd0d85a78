#include "probe/hardware/counter_files.hpp"

#include <array>
#include <string_view>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// The counters that InfiniBand defines stop at the top of their width. Those of drivers do not.
constexpr uint64_t ceiling_of(int bits) { return UINT64_MAX >> (64 - bits); }

struct CounterName {
  Counter counter;
  std::string_view file;
  int bits = 64;
};

constexpr auto kCounterNames = std::to_array<CounterName>({
    // InfiniBand's port counters: mlx4, mlx5 and hfi1.
    {Counter::symbol_errors, "counters/symbol_error", 16},
    {Counter::link_error_recoveries, "counters/link_error_recovery", 8},
    {Counter::receive_errors, "counters/port_rcv_errors", 16},
    {Counter::link_integrity_errors, "counters/local_link_integrity_errors", 4},
    {Counter::link_downs, "counters/link_downed", 8},
    {Counter::transmit_discards, "counters/port_xmit_discards", 16},
    {Counter::transmit_wait, "counters/port_xmit_wait", 32},
    // mlx5, and newer bnxt_re.
    {Counter::sequence_errors, "hw_counters/packet_seq_err"},
    {Counter::out_of_sequence, "hw_counters/out_of_sequence"},
    {Counter::ack_timeouts, "hw_counters/local_ack_timeout_err"},
    {Counter::retries_exceeded, "hw_counters/req_transport_retries_exceeded"},
    {Counter::congestion_notifications, "hw_counters/rp_cnp_handled"},
    {Counter::ecn_marks, "hw_counters/np_ecn_marked_roce_packets"},
    // bnxt_re.
    {Counter::receive_errors, "hw_counters/rx_roce_errors"},
    {Counter::transmit_discards, "hw_counters/tx_roce_discards"},
    {Counter::sequence_errors, "hw_counters/seq_err_naks_rcvd"},
    {Counter::out_of_sequence, "hw_counters/oos_drop_count"},
    {Counter::ack_timeouts, "hw_counters/to_retransmits"},
    {Counter::retries_exceeded, "hw_counters/max_retry_exceeded"},
    {Counter::congestion_notifications, "hw_counters/rx_cnp_pkts"},
    {Counter::ecn_marks, "hw_counters/rx_ecn_marked_pkts"},
    // irdma.
    {Counter::congestion_notifications, "hw_counters/cnpHandled"},
    {Counter::ecn_marks, "hw_counters/RxECNMrkd"},
    // ionic. Its rx_rdma_cnp_pkts counts the notifications that slow this port down.
    {Counter::sequence_errors, "hw_counters/req_rx_pkt_seq_err"},
    {Counter::out_of_sequence, "hw_counters/resp_rx_outouf_seq"},  // spelt so by the driver
    {Counter::ack_timeouts, "hw_counters/tx_rdma_ack_timeout"},
    {Counter::congestion_notifications, "hw_counters/rx_rdma_cnp_pkts"},
    {Counter::ecn_marks, "hw_counters/rx_rdma_ecn_pkts"},
    // EFA.
    {Counter::ack_timeouts, "hw_counters/retrans_timeout_events"},
    {Counter::retries_exceeded, "hw_counters/unresponsive_remote_events"},
    // Soft-RoCE.
    {Counter::link_downs, "hw_counters/link_downed"},
    {Counter::sequence_errors, "hw_counters/rcvd_seq_err"},
    {Counter::out_of_sequence, "hw_counters/out_of_seq_request"},
    {Counter::ack_timeouts, "hw_counters/completer_retry_err"},
    {Counter::retries_exceeded, "hw_counters/retry_exceeded_err"},
});

struct TrafficNames {
  std::array<std::string_view, 2> transmitted;
  std::array<std::string_view, 2> received;
  uint64_t bytes_per_count = 1;
  int bits = 64;
};

// InfiniBand counts data in words of four bytes, whatever the number of lanes.
constexpr uint64_t kDataWordBytes = 4;

constexpr auto kTrafficNames = std::to_array<TrafficNames>({
    {{"counters_ext/port_xmit_data_64"}, {"counters_ext/port_rcv_data_64"}, kDataWordBytes},
    // 64 bits wide on most NICs, which pass the 32-bit ceiling without resting on it.
    {{"counters/port_xmit_data"}, {"counters/port_rcv_data"}, kDataWordBytes, 32},
    // bnxt_re and EFA.
    {{"hw_counters/tx_bytes"}, {"hw_counters/rx_bytes"}},
    // ionic.
    {{"hw_counters/tx_rdma_ucast_bytes", "hw_counters/tx_rdma_mcast_bytes"},
     {"hw_counters/rx_rdma_ucast_bytes", "hw_counters/rx_rdma_mcast_bytes"}},
    // irdma.
    {{"hw_counters/ip4OutOctets", "hw_counters/ip6OutOctets"},
     {"hw_counters/ip4InOctets", "hw_counters/ip6InOctets"}},
});

constexpr TrafficNames kNetdevTraffic = {{"statistics/tx_bytes"}, {"statistics/rx_bytes"}};

}  // namespace

CounterFiles::CounterFiles(const std::filesystem::path& port_folder,
                           const std::optional<std::filesystem::path>& netdev_folder, bool in_software) {
  const auto add = [](std::vector<Source>& sources, const auto& folder, std::string_view file, int bits) {
    if (!file.empty() && is_present(folder / file)) sources.push_back({folder / file, ceiling_of(bits)});
  };
  for (const auto& name : kCounterNames) add(counters_[name.counter], port_folder, name.file, name.bits);

  const auto source_in = [&](const std::filesystem::path& folder, const TrafficNames& files) {
    TrafficSource source{.bytes_per_count = files.bytes_per_count};
    for (const auto file : files.transmitted) add(source.transmitted, folder, file, files.bits);
    for (const auto file : files.received) add(source.received, folder, file, files.bits);
    return source;
  };
  for (const auto& files : kTrafficNames) traffic_.push_back(source_in(port_folder, files));
  if (netdev_folder)
    (in_software ? traffic_.emplace_back() : netdev_) = source_in(*netdev_folder, kNetdevTraffic);
  std::erase_if(traffic_, [](const TrafficSource& s) { return s.transmitted.empty() || s.received.empty(); });
  if (traffic_.empty()) add_unknown_driver(port_folder);
}

// Drivers name their byte counters alike, such as hw_tx_bytes_cnt or sent_bytes.
void CounterFiles::add_unknown_driver(const std::filesystem::path& port_folder) {
  TrafficSource source;
  for (const auto& file : list_folder(port_folder / "hw_counters")) {
    const auto name = lower(file);
    const auto words = split(name, "_");
    const auto has = [&](std::initializer_list<std::string_view> any) {
      return std::ranges::find_first_of(words, any) != words.end();
    };
    if (!has({"bytes", "octets"})) continue;
    const Source counter{port_folder / "hw_counters" / file, UINT64_MAX};
    if (has({"tx", "xmit", "sent", "send", "out"})) source.transmitted.push_back(counter);
    if (has({"rx", "rcv", "rcvd", "recv", "in"})) source.received.push_back(counter);
  }
  if (!source.transmitted.empty() && !source.received.empty()) traffic_.push_back(std::move(source));
}

Counters CounterFiles::counters(SysfsFiles& files) const {
  Counters values;
  for (const Counter counter : values_of<Counter>()) {
    for (const Source& source : counters_[counter]) {
      values[counter] = read(files, source);
      if (values[counter]) break;
    }
  }
  return values;
}

std::optional<Traffic> CounterFiles::traffic(SysfsFiles& files) const {
  for (const TrafficSource& source : traffic_) {
    auto traffic = read(files, source);
    if (!traffic) continue;
    const auto netdev = read(files, netdev_).value_or(Traffic());
    traffic->netdev_transmitted = netdev.transmitted;
    traffic->netdev_received = netdev.received;
    return traffic;
  }
  return std::nullopt;
}

std::optional<Traffic> CounterFiles::read(SysfsFiles& files, const TrafficSource& source) {
  const auto transmitted = sum(files, source.transmitted);
  const auto received = transmitted ? sum(files, source.received) : std::nullopt;
  if (!received) return std::nullopt;
  return Traffic{*transmitted * source.bytes_per_count, *received * source.bytes_per_count};
}

std::optional<CounterValue> CounterFiles::read(SysfsFiles& files, const Source& source) {
  const auto value = files.counter(source.path);
  if (!value) return std::nullopt;
  return CounterValue{.value = *value, .saturated = *value == source.ceiling || *value == UINT64_MAX};
}

std::optional<uint64_t> CounterFiles::sum(SysfsFiles& files, const std::vector<Source>& sources) {
  uint64_t total = 0;
  for (const Source& source : sources) {
    const auto part = read(files, source);
    // A counter that has stopped would make a busy port look idle.
    if (!part || part->saturated) return std::nullopt;
    total += part->value;
  }
  return total;
}

}  // namespace fabricprobe
