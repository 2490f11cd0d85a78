#pragma once

#include "exporter/core/diagnosis/link_inquiry.hpp"
#include "exporter/core/diagnosis/port_diagnosis.hpp"

namespace fabricprobe {

// All that is known of one link, for one kind of transfer.
struct LinkRow {
  LinkKey link;
  std::optional<Rate> bandwidth;
  std::optional<Rate> expected;
  std::optional<Time> measured_at;
  std::optional<Duration> latency;
  std::optional<bool> pass;  // the last confirmed verdict
  std::optional<Fault> fault;
};

// Keeps the verdicts on the links that this node initiates, and finds whom to blame for those that fail.
class LinkDiagnosis {
 public:
  LinkDiagnosis(InquiryContext& context, std::vector<FaultEvent>& events, const PortDiagnosis& ports)
      : context_(context), events_(events), ports_(ports) {}

  void members_changed();
  void forget_port(const PortId& port);
  void forget(Memory memory);
  // For every kind of transfer.
  void forget(const LinkKey& link);
  // Call when a fault of one of this node's ports has been raised or cleared.
  void port_faults_changed();

  // With `one_peer_port`, a port that meets a new port of a peer forgets the old one.
  void observe(const ProbeResult& result, bool one_peer_port, Time now);
  void launch(Time now, uint64_t& last_id, std::vector<Task>& tasks);
  void task_done(uint64_t id, const ProbeResult* result);
  Time next_due() const;
  // A fault that was found in another way. It clears like any other.
  void blame(const LinkKey& link, const ProbeResult& failure, Blame blame, Time now);
  bool has_fault(const LinkKey& link) const;

  // One row for each of `kinds`, or for the light probe if there are none.
  std::vector<LinkRow> rows(const std::string& peer, std::span<const TransferKind> kinds) const;
  EnumMap<Blame, int> failing_links(const PortId& port) const;
  // Those for which no port is to blame; with `unsettled`, also those that are still being looked into.
  std::vector<Fault> fabric_faults(bool unsettled = false) const;
  bool inquiring() const;

 private:
  struct FailingLink {
    Reason reason = Reason::slow;
    Blame blame = Blame::unknown;
    bool settled = false;  // an inquiry has ended, with no port to blame
    uint32_t flow_label = 0;
    Time since;
    Time retest_at;
    std::string detail;

    void put_off_retest(Duration slot, Time now) { retest_at = now + std::max(slot, (now - since) / 2); }
  };
  using FailingLinks = std::map<LinkKey, FailingLink>;

  struct PortLinks {
    std::string rail;
    FailingLinks failing;
    std::vector<LinkInquiry> inquiries;  // the first is under way
    bool retesting = false;              // the pending task is not the inquiry's
    Time next_retest{};
    PendingTask pending;
  };

  void passed(PortLinks& links, const LinkKey& link, const ProbeResult& result, Time now);
  void failed(PortLinks& links, const LinkKey& link, const ProbeResult& result, Time now);
  static bool took_another_path(const PortLinks& links, const LinkKey& link, const ProbeResult& pass);
  static bool begin_inquiry(PortLinks& links, const LinkKey& link, const ProbeResult& failure, int strikes);
  void advance(PortLinks& links, Time now);
  void settle(PortLinks& links, const LinkKey& link, Blame blame);
  static void end_inquiry(PortLinks& links, const LinkKey& link);
  void plan_retest(PortLinks& links, Time now);
  void unsettle(const PortLinks& links, FailingLinks::value_type& failing);
  void drop_links(PortLinks& links, const auto& doomed);
  Fault fault_of(const PortLinks& links, const FailingLinks::value_type& failing) const;

  InquiryContext& context_;
  std::vector<FaultEvent>& events_;
  const PortDiagnosis& ports_;
  LinkTable table_;
  std::map<PortId, PortLinks> by_port_;
};

}  // namespace fabricprobe
