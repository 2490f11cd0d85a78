#pragma once

#include <variant>

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/diagnosis/inquiry.hpp"
#include "exporter/core/diagnosis/link_table.hpp"

namespace fabricprobe {

Task repeat_of(const LinkKey& link, uint32_t flow_label, const std::string& self);

// Confirms a failed link with jittered repeats on its flow label. If neither port turns out to be at fault,
// tells one bad path from a bad switch: by other labels, and by the peer's neighbours.
// A pass on the label, or a port fault at either end, ends it from outside.
class LinkInquiry {
 public:
  // The probes that it needs keep being skipped. That is no finding, not even `unknown`.
  struct GivenUp {};
  using Next = std::variant<Step, Blame, GivenUp>;

  LinkInquiry(LinkKey link, const ProbeResult& failure, int strikes);

  Next next(InquiryContext& context, const PortHealth& own_port);
  void record(const ProbeResult* result, InquiryContext& context);

  const LinkKey& link() const { return link_; }
  uint32_t flow_label() const { return flow_label_; }

 private:
  enum class Phase : uint8_t {
    repeats,       // the link must fail again, on the same flow label
    ask_ports,     // both ports' own inquiries must clear them
    other_labels,  // if one passes, it is a path
    neighbours,    // if those of the peer fail too, it is a switch
    last_repeat,   // slowness must outlast a burst of stalls
  };

  // Behind a bad switch a port is suspect again in every slot, so having been cleared once must do.
  struct PortRecord {
    bool cleared = false;
    bool failing = false;
    bool fails_afar = false;

    void update(const PortHealth& health, Ability ability) {
      const auto standing = health.standing(ability);
      if (standing != Standing::suspect) cleared = standing == Standing::healthy;
      failing = standing == Standing::failing;
      fails_afar = health.fails_afar(ability);
    }
  };
  struct Neighbour {
    size_t rank = 0;
    int failures = 0;
  };

  Phase phase() const;
  Next next_in_repeats(InquiryContext& context);
  Next next_in_ask_ports(InquiryContext& context);
  Next next_in_other_labels(InquiryContext& context);
  Next next_in_last_repeat(InquiryContext& context);
  bool under_one_leaf(const InquiryContext& context) const;
  Next next_in_neighbours(InquiryContext& context);
  Next conclude(Blame blame, InquiryContext& context);
  Step step(Phase in, Task task, InquiryContext& context);
  void wait(const ProbeResult* result, InquiryContext& context);
  void record_neighbour(const ProbeResult* result, InquiryContext& context);
  void next_neighbour() { neighbour_ = {.rank = neighbour_.rank + 1}; }
  void next_side();

  LinkKey link_;
  std::string rail_;
  Ability peer_ability_;
  uint32_t flow_label_;
  int strikes_;
  PortRecord own_port_;
  PortRecord peer_port_;
  bool another_label_passed_;
  int other_labels_failed_ = 0;
  int asks_ = 0;
  int skips_ = 0;  // in a row

  int sides_done_ = 0;
  Neighbour neighbour_;
  bool neighbour_passed_ = false;
  std::optional<Blame> finding_;
  bool finding_confirmed_ = false;

  Phase asked_in_ = Phase::repeats;
  std::optional<Duration> delay_;
};

}  // namespace fabricprobe
