#pragma once

#include <span>

#include "exporter/node/local_port.hpp"

namespace fabricprobe {

// The selected ports of this node, in rail order, with those whose device has vanished.
class PortSet {
 public:
  void configure(PortsConfig config, size_t peers, Connection connection, Time now);
  // A known port that is in neither list is missing.
  void update(std::span<const PortReport> selected, std::span<const PortId> left_out, Time now);
  // A port that was at fault before a restart is known, whether or not its device is there now.
  // Gives back the faults that still apply.
  std::vector<Fault> restore(std::vector<Fault> faults, Time now);
  void reassess(LocalPort& port, Time now) const { port.reassess(quorum_, connection_, now); }

  LocalPort* find(const PortId& id);
  std::vector<LocalPort>& all() { return ports_; }
  const std::vector<LocalPort>& all() const { return ports_; }
  // Those of `expected_count` that have never been seen, so that they cannot be named.
  std::optional<Problem> unnamed_shortage() const;

 private:
  void drop_ports_not_missing();
  LocalPort& add_missing(const Fault& fault);
  void reassess_all(Time now);

  PortsConfig config_;
  size_t quorum_ = 1;
  Connection connection_ = Connection::direct;
  std::vector<LocalPort> ports_;
  std::vector<PortId> left_out_;
  int unnamed_shortage_ = 0;
};

}  // namespace fabricprobe
