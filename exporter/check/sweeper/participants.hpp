#pragma once

#include "exporter/check/sweeper/remote.hpp"
#include "exporter/core/sweep/check_results.hpp"
#include "exporter/core/sweep/plan.hpp"
#include "probe/hardware/selector.hpp"

namespace fabricprobe {

// The hosts that take part in a check. One that stops answering drops out, and the rest go on.
class Participants {
 public:
  struct Candidate {
    std::string host;
    bool known_good = false;
    bool selects_port = false;  // if `host` is the address of an RDMA interface, only that port is meant
    std::unique_ptr<Remote> remote;
  };

  Participants(asio::io_context& loop, CheckResults& findings) : loop_(loop), findings_(findings) {}

  // Lists every host in the findings, and gives those that answered. Two addresses of one host become one.
  // Of different hosts that have one host name, only the first takes part.
  Async<std::vector<Participant>> gather(std::vector<Candidate> candidates, Selector devices);
  // Until the hosts have watched their ports for long enough to know whether jobs use them.
  Async<> await_first_watch();
  Async<> compare_clocks();
  Async<> ask_for_findings();
  const std::vector<Fault>& findings_of(size_t participant) const { return contacts_[participant].findings; }

  struct Order {
    size_t responder = 0;
    Task task;
  };
  // The orders run at the same time. Gives a list of results for each, empty if the host has dropped out.
  Async<std::vector<std::vector<ProbeResult>>> measure(size_t participant, std::vector<Order> orders,
                                                       Duration patience);

  const NodeView& view(size_t participant) const { return contacts_[participant].hello.node; }
  Duration clock_offset(size_t participant) const { return contacts_[participant].clock_offset; }
  void dismiss();

 private:
  struct HostContact {
    uint32_t host = 0;
    const Candidate* candidate = nullptr;
    Hello hello;
    std::vector<Fault> findings;
    Duration clock_offset{};
    std::optional<Future<bool>> last_turn;  // set when the latest request is done
  };

  Async<> compare_clock(size_t participant);
  void enlist(const Candidate& candidate, Measured greeting, const Selector& devices,
              std::vector<Participant>& participants);
  bool present(size_t participant) const {
    return findings_.hosts[contacts_[participant].host].unreachable.empty();
  }

  asio::io_context& loop_;
  CheckResults& findings_;
  std::vector<Candidate> candidates_;
  std::vector<HostContact> contacts_;
  std::unordered_map<std::string, size_t> by_label_;
};

}  // namespace fabricprobe
