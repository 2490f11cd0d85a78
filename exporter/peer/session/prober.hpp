#pragma once

#include "exporter/host/setup/setup.hpp"
#include "exporter/host/watch/hardware_watch.hpp"
#include "exporter/peer/channel/dialer.hpp"
#include "exporter/peer/channel/listener.hpp"

namespace fabricprobe {

// A node that can take part in meetings: its decisions, its hardware and its control channel.
// It answers peers by itself; whoever owns it decides which tasks to perform.
class Prober {
 public:
  Prober(asio::io_context& event_loop, const std::filesystem::path& sysfs_root);

  // `port` replaces control.port; 0 picks a free one.
  Result<void> configure(const Setup& setup, std::optional<uint16_t> port = std::nullopt);
  // Keeps the node in step with its hardware, and calls `after_scan` after each look.
  void watch(std::function<void()> after_scan);
  // The node's health, as it goes into messages.
  std::vector<DatedFault> findings();

  // As initiator, or by asking the task's initiator.
  Async<std::vector<ProbeResult>> perform(Task task);

  // As initiator, for another node or for `check`.
  Async<Measured> measure(Measure request);

  Async<Attempt<Call>> call(std::string peer);
  Hello greeting(const std::string& to);
  void greeted_by(const Hello& hello);
  void observe(const ProbeResult& result, Role role);
  uint16_t control_port() const { return control_port_; }

  asio::io_context& loop;
  Workers workers;
  Node node;
  HardwareWatch hardware;
  Random random;
  Signal activity;  // raised when the node may have something new to do or to tell
  // Of the last few peers called: their clock less this node's, and whether their list of members differs.
  RecentByPeer<Duration, 7> clock_offsets;
  RecentByPeer<int, 7> list_differences;

 private:
  Async<std::vector<ProbeResult>> delegate(Task task);

  Dialer dialer_;
  Listener listener_;
  std::optional<ListenAddress> listening_;
  uint16_t control_port_ = 0;
  Key own_key_ = Key::generate();
  Time next_complaint_{};
};

// How long a task can take at the most, all its time limits together.
constexpr Duration kTaskPatience = 1min;

}  // namespace fabricprobe
