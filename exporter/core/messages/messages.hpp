#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "exporter/core/messages/dated_fault.hpp"
#include "exporter/core/verdict/link_probe.hpp"
#include "exporter/core/verdict/port_facts.hpp"

namespace fabricprobe {

// Goes up with any change that an older node would misread. New fields, reasons and counters need none.
// tests/golden has a message of each type.
constexpr int kProtocolVersion = 2;
constexpr size_t kMaxMessageSize = 256 * kKiB;
constexpr size_t kMaxPorts = 128;

// A meeting, with the responder's answers indented:
//   Hello
//       Hello
//   Open (all light probes)
//       Opened, Connected
//   Finish
//       Finished
//   and for each timed transfer: Reserve, Reserved, then the same five, or Release
//   Report, after each result
// Instead of a meeting, Measure asks the other node to initiate some, and Measured answers. Or PauseSet
// answers SetPause.

struct Hello {
  std::string to;  // every node may have the same bridge address, so the greeting says whom it is for
  NodeView node;
  WallTime time;
  uint64_t members_digest = 0;
  std::vector<std::string> addresses;
  uint16_t control_port = 0;
};

struct Reserve {
  uint64_t group = 0;
  Memory memory = Memory::host;
};
struct Reserved {
  bool granted = false;
};
struct Release {};

struct Offer {
  PortId port;
  ProbeSpec spec;
  EndpointAddress address;
};
struct Open {
  Purpose purpose = Purpose::scheduled;
  std::vector<Offer> offers;
  bool force = false;
  std::string requester;
};
struct Opened {
  std::vector<Attempt<EndpointAddress>> addresses;
};
// Light probes share one Connected, one Finish and one Finished. Each timed transfer has its own.
struct Connected {
  std::vector<std::optional<Problem>> problems;
  std::optional<Ece> ece;  // of a timed transfer: what the responder agreed to
};

struct Finish {
  bool complete = false;
  bool falls_short = false;  // or tests a cable: both ends then look for jobs, congestion and resends
  Duration wire_time{};
  uint64_t bytes = 0;  // with the warm-up
};
struct Finished {
  Observations aftermath;
};

struct Report {
  std::vector<ProbeResult> results;
};
// The tasks run at the same time.
struct Measure {
  std::vector<Task> tasks;
  std::vector<Hello> contacts;  // the names, addresses and ports of responders that the node may not know
};
struct Measured {
  std::vector<std::vector<ProbeResult>> results;
  Hello node;
  // Only in answer to a Measure without tasks.
  std::vector<DatedFault> findings;
  std::vector<PortFacts> hardware;
};

// Every node has the key, so a pause that comes over the network is kept short.
constexpr Duration kLongestRemotePause = 24h;

struct SetPause {
  Duration length{};  // 0 to resume
  std::string note;   // the one text in a message that need not be ASCII
  std::string caller;
};
struct PauseSet {
  bool paused = false;  // after a resume too, if it was paused on the node itself
  std::string error;
};

// What an exporter tells `doctor`, and an agent of `check`, on its own node.
struct Handover {
  struct LastJob {
    PortId port;
    Duration ago{};
  };

  std::vector<DatedFault> findings;
  bool paused = false;
  bool yielded = false;  // it leaves the ports to the agent, and its own traffic is over
  std::vector<LastJob> jobs;
};

// As many findings as fit a message, the faults first.
constexpr size_t kMaxFindings = 64;

using Message = std::variant<Hello, Reserve, Reserved, Release, Open, Opened, Connected, Finish, Finished,
                             Report, Measure, Measured, Handover, SetPause, PauseSet>;

std::string encode(const Message& message);
// What comes out is safe to use: text is printable and short, and numbers are in range.
Attempt<Message> decode(std::string_view text);

}  // namespace fabricprobe
