#pragma once

#include <variant>

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/diagnosis/inquiry.hpp"

namespace fabricprobe {

// A probe with one of this node's ports in a given role, against `peer`.
Task task_with(const std::string& self, const PortId& port, Role role, const std::string& peer);

// Finds out whether one failure was the fault of this node's port. Any pass of the port ends it from outside.
class PortInquiry {
 public:
  enum class Finding : uint8_t { port, host, undecided };

  // What the rest of the host has to say.
  struct Surroundings {
    std::vector<PortId> siblings;  // the healthiest of those that can be probed
    size_t all_siblings = 0;       // that can be probed, failing or not
    int recent_stalls = 0;         // signs that the host's readings are unreliable just now
  };

  // `turn` counts the port's inquiries, so that each begins with another witness.
  PortInquiry(const ProbeResult& failure, Role role, const std::string& rail, size_t turn);

  std::variant<Step, Finding> next(InquiryContext& context, const Surroundings& surroundings);
  // The result of the last step; null if its initiator could not be asked.
  void record(const ProbeResult* result, InquiryContext& context);

  // After Finding::host: asks the siblings anew, that much later.
  void ask_siblings_again(Duration delay) {
    rounds_.siblings_failed = rounds_.passes = skips_ = 0;
    asked_ = Question::sibling;
    delay_ = delay;
  }

  // The side of the witness in the last step.
  Side side() const { return side_; }
  Role role() const { return role_; }
  int failed_retests() const { return failed_retests_; }
  const Fault& fault() const { return fault_; }

 private:
  // In this order. A witness that has to be replaced takes the inquiry back to the first.
  enum class Phase : uint8_t {
    retests,   // the port must fail with two near witnesses
    controls,  // the witnesses must pass with each other
    rounds,    // sibling rails must pass, and the port fail again
  };
  enum class Question : uint8_t { retest, control, sibling, last_retest };

  struct Controls {
    int passed = 0;
    int failed = 0;
  };
  struct Rounds {
    int played = 0;
    int passes_needed = 0;  // of siblings, in each
    int passes = 0;         // in this one
    size_t tries = 0;
    int siblings_passed = 0;
    int siblings_failed = 0;
  };

  struct Witness {
    size_t rank = 0;
    std::string node;  // empty until chosen
    PortId port;
    int failures = 0;
  };

  bool choose_witness(Side side, const InquiryContext& context);
  void dismiss(Side side);
  Phase phase() const;
  Step retest(Question question, Side side, InquiryContext& context);
  Step next_in_retests(InquiryContext& context);
  Step next_in_controls(InquiryContext& context);
  std::variant<Step, Finding> next_in_rounds(InquiryContext& context, const Surroundings& surroundings);
  Step step(Question question, Side side, Task task, InquiryContext& context);

  bool unfit(const ProbeEnd& witness) const;
  void record_retest(const ProbeResult& result, InquiryContext& context);
  void record_control(const ProbeResult& result, InquiryContext& context);
  void record_sibling(const ProbeResult& result);
  void wait(const ProbeResult& result, InquiryContext& context);

  Role role_;
  Ability ability_;
  Side first_side_;
  bool nearest_first_;
  std::string first_peer_;
  Fault fault_;
  int failed_retests_ = 0;

  EnumMap<Side, Witness> witnesses_;
  Controls controls_;
  Rounds rounds_;
  int skips_ = 0;

  Question asked_ = Question::retest;
  Side side_ = Side::before;
  std::optional<Duration> delay_;  // before the next step, if not the usual one
};

}  // namespace fabricprobe
