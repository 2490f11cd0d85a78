#pragma once

#include <span>

#include "exporter/core/node/local_port.hpp"
#include "exporter/core/node/stored_state.hpp"
#include "probe/hardware/sysfs.hpp"

namespace fabricprobe {

// All that the hardware says of this node's ports.
struct PortList {
  struct Unwatched {
    PortId id;
    std::string pci_address;
    bool operator==(const Unwatched&) const = default;
  };

  std::vector<PortReport> selected;
  std::vector<Unwatched> left_out;
  std::vector<BareFunction> bare_functions;
  // The PCI kinds of which every function is part of the fabric, so that one without a driver has failed.
  std::set<std::string> fabric_kinds;

  bool operator==(const PortList&) const = default;
};

// The ports that this node should have, in rail order: the selected ones, and those whose device is not
// there.
class PortSet {
 public:
  void configure(PortsConfig config, size_t peers, Connection connection, Time now);
  void update(const PortList& list, Time now);
  // Gives back the faults that still apply, under the names that their ports have now.
  std::vector<Fault> restore(const StoredState& stored, Time now);
  std::vector<KnownPort> known_ports() const;

  // Each says whether a port's view has changed.
  bool learn_from(const NodeView& peer, std::span<const PortView> own_views, Time now);
  bool learn_from(const ProbeResult& result, Role role, Time now);
  bool review(Time now);

  size_t begin_survey() { return votes_.begin_survey(); }
  void survey_done(Time now);
  void forget_peers_if(auto gone) { votes_.forget_if(gone); }

  LocalPort* find(const PortId& id);
  std::vector<LocalPort>& all() { return ports_; }
  const std::vector<LocalPort>& all() const { return ports_; }
  size_t peers() const { return peers_; }
  // Those of `expected_count` that have never been seen, so that they cannot be named.
  std::optional<Problem> unnamed_shortage() const;

  void reassess_all(Time now);

 private:
  LocalPort* find(const PortPlace& place);
  const BareFunction* function_of(const LocalPort& port) const;
  bool is_left_out(const PortId& id, const std::string& pci_address) const;
  LocalPort& add_absent(const PortId& name, const std::string& pci_address, size_t place = SIZE_MAX);
  void take_reports(std::span<const PortReport> selected);
  void share_cables();
  void update_absent_ports();
  bool has_failed_driver(const BareFunction& function) const;
  Expectation expectation_of(const LocalPort& port) const;
  void judge_presence(LocalPort& port, Time now);
  void apply_expected_count();
  void reassess(LocalPort& port, Time now) const {
    port.reassess(std::clamp<size_t>(peers_, 1, 2), connection_, now);
  }

  PortsConfig config_;
  size_t peers_ = 0;
  bool shares_few_subnets_ = false;  // with some peer
  Connection connection_ = Connection::direct;
  std::vector<LocalPort> ports_;
  PortList list_;  // without the selected ports
  PeerVotes votes_;
  int unnamed_shortage_ = 0;
  Time review_at_ = Time::max();
};

}  // namespace fabricprobe
