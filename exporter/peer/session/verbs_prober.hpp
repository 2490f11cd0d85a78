#pragma once

#include "exporter/host/setup/setup.hpp"
#include "exporter/host/watch/hardware_watch.hpp"
#include "exporter/peer/channel/dialer.hpp"
#include "exporter/peer/channel/listener.hpp"
#include "exporter/peer/meeting/prober.hpp"

namespace fabricprobe {

// A Prober on this machine's ports and control channel. It answers peers by itself.
class VerbsProber final : public Prober {
 public:
  VerbsProber(asio::io_context& event_loop, const std::filesystem::path& sysfs_root);

  // `port` replaces control.port; 0 picks a free one.
  Result<void> configure(const Setup& setup, std::optional<uint16_t> port = std::nullopt);
  // Keeps the node in step with its hardware, and calls `after_scan` after each look.
  void watch(std::function<void()> after_scan);

  Hello greeting(const std::string& to) override;
  void greeted_by(const Hello& hello) override;
  std::unique_ptr<EndpointSet> endpoints(Role role) override;
  Async<bool> sample(PortId port, bool with_counters) override {
    return hardware.sample(std::move(port), with_counters);
  }
  Async<Attempt<Trace>> trace(PortId from, std::string peer, PortView to, uint32_t flow_label,
                              TracePlan plan) override;
  uint16_t control_port() const { return control_port_; }

  Workers workers;
  HardwareWatch hardware;
  // Of the last few peers called: their clock less this node's, and whether their list of members differs.
  RecentByPeer<Duration, 7> clock_offsets;
  RecentByPeer<int, 7> list_differences;

 private:
  Async<> watch_neighbors();

  std::filesystem::path neighbors_file_;
  std::filesystem::path leaves_file_;
  Async<Attempt<Call>> dial(Hello greeting) override;
  void learn_addresses(const Hello& contact) override { dialer_.learn(contact); }

  Dialer dialer_;
  Listener listener_;
  std::optional<ListenAddress> listening_;
  uint16_t control_port_ = 0;
  Key own_key_ = Key::generate();
  Time next_complaint_{};
};

}  // namespace fabricprobe
