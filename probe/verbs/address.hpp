#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "probe/hardware/port.hpp"

namespace fabricprobe {

// How to reach a port, read afresh for every probe.
struct PortAddress {
  LinkLayer link_layer = LinkLayer::infiniband;
  Gid gid;
  uint16_t lid = 0;
  int mtu = 0;
  bool grh_required = false;
  int reads_initiated = 1;  // RDMA READs that one QP can have outstanding
  int reads_served = 1;     // and that it can answer at once
};

struct QueuePairAddress {
  uint32_t number = 0;
  uint32_t first_psn = 0;
};

// Where an rdma_cm listener waits. Anyone can call there, so a caller must show the token.
struct Rendezvous {
  Address ip{};
  uint16_t port = 0;
  uint64_t token = 0;
};

// Enhanced connection establishment: the vendor's options, such as its congestion control, that both ends
// agree on.
struct Ece {
  uint32_t vendor = 0;
  uint32_t options = 0;
};

// All that one end of a probe tells the other.
struct EndpointAddress {
  PortAddress port;
  std::vector<QueuePairAddress> queue_pairs;
  uint64_t buffer = 0;
  uint32_t rkey = 0;
  std::optional<Rendezvous> rendezvous;  // with rdma_cm
  std::optional<Ece> ece;                // what this end can do; once it is connected, what it agreed to
};

// The rates to which a NIC can hold a QP.
inline constexpr std::array kPaces{Rate::gigabits(2.5), Rate::gigabits(5),  Rate::gigabits(10),
                                   Rate::gigabits(25),  Rate::gigabits(50), Rate::gigabits(100)};

// The initiator chooses these, and both ends apply them.
struct Path {
  std::vector<uint32_t> flow_labels;  // one for each QP
  int traffic_class = 0;
  int service_level = 0;
  std::optional<uint16_t> pkey;  // the low 15 bits; without one, the first entry of the table
  bool ece = false;              // negotiate it, where both NICs can
  std::optional<Rate> pace;      // one of kPaces: the most that each QP sends
};

// Each label up to this one gives RoCE v2 a UDP source port of its own. Label 0 would leave it to chance.
constexpr uint32_t kMaxFlowLabel = 0x3fff;

constexpr uint32_t flow_label_from(uint64_t bits) { return static_cast<uint32_t>(bits % kMaxFlowLabel) + 1; }

constexpr uint16_t kFullMember = 0x8000;
constexpr uint16_t partition_of(uint16_t pkey) { return pkey & ~kFullMember; }

}  // namespace fabricprobe
