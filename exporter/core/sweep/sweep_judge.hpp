#pragma once

#include <deque>
#include <limits>
#include <unordered_map>

#include "exporter/core/diagnosis/diagnosis.hpp"
#include "exporter/core/sweep/check_results.hpp"
#include "exporter/core/sweep/plan.hpp"

namespace fabricprobe {

// Keeps the results of a check, and works out the blame: each host gets the same Diagnosis that its
// exporter would run, fed from here.
class SweepJudge {
 public:
  struct Retest {
    size_t asker = 0;
    size_t initiator = 0;
    size_t responder = 0;
    Task task;
  };

  // `cluster` has the participants' names as its members.
  SweepJudge(CheckResults& findings, std::span<const Participant> participants,
             const std::shared_ptr<const Cluster>& cluster, uint64_t seed);

  void set_switches(const std::shared_ptr<const SwitchAddresses>& switches);

  // Gives the step's links their places in the findings. Each pass of a soak must enter the same steps.
  void enter(SweepStep& step);
  Task task_for(const PlannedMeeting& meeting) const;
  // `results` has one list for each meeting.
  void record(const SweepStep& step, std::span<std::vector<ProbeResult>> results, double pass_ratio,
              Time now);
  void update(size_t participant, const NodeView& view);
  // The host's own findings, in place of those with which it began.
  void take_findings(size_t participant, std::vector<Fault> findings) {
    members_[participant].findings = std::move(findings);
  }
  // Cuts the step down to what is worth another try. Says whether anything is left.
  bool narrow(SweepStep& step) const;
  // What has failed so far stays failed, whatever later passes find. A single failure that nothing bears out
  // becomes unmeasured.
  void end_pass();

  bool investigating() const;
  std::vector<Retest> due(Time now);
  void retest_done(const Retest& retest, std::span<ProbeResult> results, Time now);

  // Ends a pass that was cut short, and fills in the blame and the suspects.
  void conclude();

 private:
  struct Member {
    const Participant& participant;
    Diagnosis diagnosis;
    std::vector<PortView> ports;
    std::vector<Fault> findings;

    Member(const Participant& who, uint64_t seed)
        : participant(who), diagnosis(seed), findings(who.findings) {}
  };

  // Of a link's passing attempts.
  struct Worst {
    float bandwidth = std::numeric_limits<float>::infinity();
    float latency = 0;
    uint32_t failures_in_a_row = 0;
  };

  void observe(ProbeResult& result, size_t initiator, size_t responder, Time now);
  void note(size_t index, const ProbeResult& result);
  uint32_t detail_number(const std::string& detail);
  std::optional<Blame> port_to_blame(const CheckResults::Link& link) const;
  // Only if the link's own repeats have confirmed its failure.
  std::optional<Fault> confirmed_fault(const CheckResults::Link& link) const;
  bool worth_repeating(const CheckResults::Link& link) const;
  void settle_blame(CheckResults::Link& link);
  void list_suspects(const Member& member);
  void list_cables(uint32_t host, const std::vector<Fault>& findings);

  CheckResults& findings_;
  std::deque<Member> members_;
  std::unordered_map<std::string, size_t> by_name_;
  std::unordered_map<uint32_t, size_t> by_host_;
  std::unordered_map<std::string, uint32_t> detail_numbers_;
  Random random_;
  uint64_t last_task_id_ = 0;
  size_t next_link_ = 0;
  std::vector<bool> settled_;
  std::vector<Worst> worst_;
  std::vector<size_t> failing_;  // in this pass
};

}  // namespace fabricprobe
