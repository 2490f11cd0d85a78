#pragma once

#include <span>

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/verdict/task.hpp"
#include "exporter/core/verdict/view.hpp"

namespace fabricprobe {

// A host that has answered.
struct Participant {
  uint32_t host = 0;  // its index in the findings
  NodeView view;
  std::vector<uint8_t> ports;   // of the view, that the operator chose
  std::vector<Fault> findings;  // the host's own, as the check began
  bool known_good = false;
  bool by_address = false;  // its ports were chosen by their IP addresses
};

// The ports of one card, and those that they are cabled to on the same host.
struct CabledPorts {
  std::vector<std::string> from;
  std::vector<std::string> to;
};
// Entries pair off in order, and a comma joins the ports of one card.
Result<std::vector<CabledPorts>> parse_pairs(std::string_view text, std::string_view source);

// Equal for the ports that share a PCIe slot.
std::string card_of(const PortView& port);

struct SweepShape {
  std::vector<std::optional<TransferKind>> kinds;
  bool quick = false;
  bool cover = false;  // every port and every known cable, not every pair
  bool loopback = false;
  bool cross_rail = false;
  bool bidirectional = false;
  bool whole_cards = false;
  bool at_once = false;
  bool one_at_a_time = false;       // on each host
  std::vector<CabledPorts> cabled;  // instead of links between hosts
};

// One meeting.
struct PlannedMeeting {
  struct Link {
    uint8_t port = 0;
    std::optional<uint8_t> peer_port;  // nothing if the peer has none on the rail
    size_t index = 0;                  // in the findings
  };

  size_t initiator = 0;  // among the participants
  size_t responder = 0;
  std::optional<TransferKind> transfer;
  std::vector<Link> links;  // several only if they are matched by rail
  uint32_t ports_on_slot = 1;
  uint32_t flow_label = 0;  // 0 until one is drawn
  uint32_t rails_at_once = 1;
  bool steered = false;  // the label was chosen for its route
};

// Meetings that run side by side. Those of one host take turns, unless the step is `together` or `crowded`.
struct SweepStep {
  std::vector<PlannedMeeting> meetings;
  bool together = false;  // all start at one instant, and are judged under each other's load
  bool crowded = false;   // they overlap only to save time

  bool tentative = false;  // what falls short is no verdict, since the pairs may have collided

  size_t link_count() const {
    size_t count = 0;
    for (const auto& meeting : meetings) count += meeting.links.size();
    return count;
  }
  // Says whether anything is left.
  bool keep_links(auto wanted) {
    for (auto& meeting : meetings)
      std::erase_if(meeting.links, [&](const PlannedMeeting::Link& link) { return !wanted(meeting, link); });
    std::erase_if(meetings, [](const PlannedMeeting& meeting) { return meeting.links.empty(); });
    return !meetings.empty();
  }
};

// Which links a check measures, and in what order.
class SweepPlan {
 public:
  static Result<SweepPlan> make(std::vector<Participant> participants, SweepShape shape);

  size_t rounds() const { return pair_rounds_ + (loopback_ ? 1 : 0); }
  std::vector<SweepStep> steps(size_t round) const;
  const std::vector<Participant>& participants() const { return participants_; }

 private:
  using Pair = std::pair<size_t, size_t>;
  // Links of one pair that are measured in one step.
  using Batch = std::vector<PlannedMeeting::Link>;

  std::vector<Pair> pairs(size_t round) const;
  std::vector<Pair> neighbours(size_t round) const;
  std::vector<Batch> batches(const Pair& pair) const;
  std::vector<PlannedMeeting::Link> links(const Pair& pair) const;
  void add_meetings(SweepStep& step, const Pair& pair, const Batch& batch,
                    const std::optional<TransferKind>& kind) const;

  std::vector<Participant> participants_;
  SweepShape shape_;
  std::vector<size_t> fresh_;
  std::vector<size_t> known_good_;
  size_t pair_rounds_ = 0;
  bool loopback_ = false;
};

}  // namespace fabricprobe
