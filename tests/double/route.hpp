// The way between two ports: whether a message gets through, and how fast.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <memory>
#include <vector>

#include "port.hpp"
#include "records.hpp"

namespace verbs_double {

// A channel, as one transfer sees it.
class Bottleneck {
 public:
  Bottleneck() = default;
  explicit Bottleneck(Channel& channel) : channel_(&channel) {}

  void set_capacity(double capacity, double job_rate);
  double capacity() const { return capacity_; }
  // Notes the other transfers that have used the channel since then. Says whether there are any.
  bool find_rivals(Seconds since);
  // The rate that this transfer gets at `time`. Lowers `valid_until` to when a rival comes or goes.
  double share(Seconds time, Seconds& valid_until) const;
  void claim(Seconds from, Seconds until, double demand);

 private:
  struct Rival {
    Seconds from;
    Seconds until;
    double demand;
  };

  Channel* channel_ = nullptr;
  Claim* claim_ = nullptr;
  double capacity_ = 0;
  double job_rate_ = 0;
  std::vector<Rival> rivals_;
};

// One direction of a route. Its rates are of payload.
struct Path {
  // The sender's PCIe link and cable, and the receiver's.
  std::array<Bottleneck, 4> bottlenecks;
  ByDirection<ByteCount*> counts{};
  double queue_pair_ceiling = kUnlimited;
  bool loses_large_frames = false;
  bool corrupts = false;

  double capacity() const;
  double share(Seconds time, Seconds& valid_until) const;
};

class Route {
 public:
  // The QP's number says where to look, and the route exists if the port there has the address.
  Route(const Port& local, const ibv_qp_attr& connection);

  bool leads_to(const ibv_qp_attr& connection) const;
  // Reads ports, faults and jobs again, unless it has just done so.
  void refresh(Seconds time);

  Path& path(Direction direction) { return paths_[direction]; }
  // Null if that QP does not answer.
  QueuePairRecord* peer(uint32_t number) const;
  ibv_wc_status fate_of(Direction direction, uint32_t bytes) const;
  // The bytes on the cable for each byte of payload.
  double overhead() const { return overhead_; }

 private:
  struct End {
    Port port;
    std::shared_ptr<NodeRecord> record;
    // Drawn once, so that noise and intermittence differ between transfers and not within one.
    double noise;
    double luck;
  };

  void add_end(const Port& port, std::shared_ptr<NodeRecord> record);
  void apply_limits(size_t end, const Settings& faults);
  void apply_faults(size_t end, const Settings& faults);
  bool is_loopback() const;

  ibv_ah_attr address_;
  int peer_node_;
  uint32_t mtu_;
  double overhead_;
  std::vector<End> ends_;  // the local one first; none if there is no peer
  ByDirection<Path> paths_;
  ibv_wc_status fate_ = IBV_WC_RETRY_EXC_ERR;
  Seconds refreshed_ = -kUnlimited;
};

}  // namespace verbs_double
