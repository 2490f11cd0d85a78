#pragma once

#include <variant>

#include "exporter/diagnosis/fault.hpp"
#include "exporter/diagnosis/inquiry.hpp"
#include "exporter/diagnosis/link_table.hpp"

namespace fabricprobe {

constexpr int kStrikesToConfirm = 3;

Task repeat_of(const LinkKey& link, uint32_t flow_label, const std::string& self);

// Confirms a failed link with jittered repeats on its flow label. If neither port turns out to be at fault,
// tells one bad path from a bad switch: by other labels, and by the peer's neighbours.
// A pass on the label, or a port fault at either end, ends it from outside.
class LinkInquiry {
 public:
  LinkInquiry(LinkKey link, const ProbeResult& failure, int strikes);

  std::variant<Step, Blame> next(InquiryContext& context, Standing own_port);
  void record(const ProbeResult* result, InquiryContext& context);

  const LinkKey& link() const { return link_; }

 private:
  enum class Trial : uint8_t { repeat, ask, other_label, neighbour };

  std::variant<Step, Blame> try_neighbours(InquiryContext& context);
  Step step(Trial trial, Task task, InquiryContext& context);
  void record_neighbour(const ProbeResult* result);

  LinkKey link_;
  std::string rail_;
  Aspect peer_aspect_;
  uint32_t flow_label_;
  int strikes_;
  Standing peer_port_ = Standing::suspect;
  bool another_label_passed_;
  int other_labels_failed_ = 0;
  int asks_ = 0;
  int skips_ = 0;

  Side side_ = Side::before;
  size_t rank_ = 0;
  int sides_done_ = 0;
  int neighbours_passed_ = 0;
  int neighbour_failures_ = 0;

  Trial trial_ = Trial::repeat;
  std::optional<Duration> delay_;
};

}  // namespace fabricprobe
