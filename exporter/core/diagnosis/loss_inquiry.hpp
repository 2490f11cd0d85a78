#pragma once

#include <variant>

#include "exporter/core/diagnosis/fault.hpp"
#include "exporter/core/diagnosis/inquiry.hpp"

namespace fabricprobe {

Task count_with(const std::string& self, const PortId& port, const std::string& peer,
                InquiryContext& context);

// Finds out by counting packets whether a port loses them: it must with two near witnesses, which lose none
// with each other, and then once more, since loss that they shared may just have ended.
class LossInquiry {
 public:
  struct Cleared {};

  LossInquiry(PortId port, std::string rail)
      : fault_{.port = std::move(port), .rail = std::move(rail), .reason = Reason::lossy} {}

  // A fault is a warning if a job could have caused it.
  std::variant<Step, Fault, Cleared> next(InquiryContext& context);
  // Any count of this port. One that a witness has asked for will do as well.
  void add(const ProbeResult& count, Role role);
  // The result of the last step; null if its initiator could not be asked.
  void record(const ProbeResult* result);

 private:
  static constexpr int kMostCounts = 4;
  // For want of budget. They take over a minute, since the peers of a lossy port all want to count too.
  static constexpr int kMostRefusals = 64;
  // With each witness. A job's queue overflows now and then, where a bad cable loses packets in every count.
  static constexpr int kCountsBesideJobs = 2;

  struct Witness {
    size_t rank = 0;  // of the next candidate
    std::string node;
    PortId port;
    int counts = 0;
    EnumMap<Direction, PacketCount> packets;  // as the port under suspicion sees the directions

    EnumMap<Direction, int> lossy_counts;
  };

  bool choose_witness(Side side, const InquiryContext& context);
  void dismiss(Side side);
  uint32_t lost_with(const Witness& witness, Direction direction) const;
  uint32_t lost_with_both(Direction direction) const;
  bool controls_passed() const;
  Fault finding(const InquiryContext& context) const;

  Fault fault_;
  EnumMap<Side, Witness> witnesses_;
  int clean_controls_ = 0;
  std::optional<bool> lost_after_controls_;
  bool steady_jobs_ = false;
  int skips_ = 0;
  int refusals_ = 0;
  bool waits_ = false;
  std::optional<Side> asked_;  // none for a control
};

}  // namespace fabricprobe
