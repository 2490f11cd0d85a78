#include "exporter/core/verdict/expected_rate.hpp"

namespace fabricprobe {
namespace {

// sysfs gives InfiniBand's nominal rate. Up to FDR that includes line coding; from EDR on it does not.
double coding_efficiency(const Port& port, Rate line_rate) {
  if (port.link_layer != LinkLayer::infiniband) return 1;
  const bool as_negotiated = port.rate == line_rate;
  const Rate lane = line_rate * (1.0 / (as_negotiated ? port.lanes.value_or(4) : 4));
  if (lane == Rate::gigabits(14)) return 14.0625 / 14 * 64 / 66;
  if (lane == Rate::gigabits(10) && port.fdr10) return 1;
  const bool eight_in_ten =
      lane == Rate::gigabits(2.5) || lane == Rate::gigabits(5) || lane == Rate::gigabits(10);
  return eight_in_ten ? 0.8 : 1;
}

Rate wire_rate(const Capacity& a, const Capacity& b) {
  const double mtu = std::min(a.mtu, b.mtu);
  return std::min(a.data_rate, b.data_rate) * (mtu / (mtu + std::max(a.header_bytes, b.header_bytes)));
}

int header_bytes(const Port& port, const std::optional<Gid>& gid) {
  constexpr int kInfiniBand = 8 + 12 + 4 + 2;          // LRH, BTH, ICRC, VCRC
  constexpr int kEthernet = 8 + 12 + 14 + 4 + 12 + 4;  // preamble, gap, header, FCS, BTH, ICRC
  if (port.link_layer == LinkLayer::infiniband) return kInfiniBand;
  if (gid && gid->type == GidType::roce_v1) return kEthernet + 40;   // GRH
  return kEthernet + 8 + (gid && !is_ipv4(gid->address) ? 40 : 20);  // UDP, IP
}

}  // namespace

Capacity capacity_of(const Port& port, const std::optional<Gid>& gid, Rate line_rate, int mtu) {
  auto actual = port.rate;
  if (actual && port.pcie && port.pcie_capable) actual = std::min(*actual, pcie_rate(*port.pcie));
  return {.data_rate = line_rate * coding_efficiency(port, line_rate),
          .line_rate = line_rate,
          .mtu = mtu,
          .header_bytes = header_bytes(port, gid),
          .pcie = port.pcie_capable ? std::optional(pcie_rate(*port.pcie_capable)) : std::nullopt,
          .actual = actual};
}

Rate expected_rate(const Capacity& a, const Capacity& b) {
  const Rate wire = wire_rate(a, b);
  return std::min({wire, a.pcie.value_or(wire), b.pcie.value_or(wire)});
}

bool is_pcie_bound(const Capacity& a, const Capacity& b) { return expected_rate(a, b) < wire_rate(a, b); }

}  // namespace fabricprobe
