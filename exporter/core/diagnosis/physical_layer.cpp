#include "exporter/core/diagnosis/physical_layer.hpp"

#include <algorithm>

#include "exporter/core/diagnosis/thresholds.hpp"

namespace fabricprobe {
namespace {

// A link of 400 Gb/s signals at 425. Older links add 3% and not 6%, which no limit here could tell apart.
constexpr double kSignallingOverhead = 1.0625;

constexpr auto kPcieErrors = std::to_array({Counter::pcie_correctable, Counter::pcie_nonfatal,
                                            Counter::pcie_fatal, Counter::pcie_bridge_correctable,
                                            Counter::pcie_bridge_nonfatal, Counter::pcie_bridge_fatal});

// Of a counter that was reset, or that one of the two readings lacks, nothing is known.
std::map<Counter, uint64_t> rises_between(const PhysicalCounters& before, const PhysicalCounters& after) {
  std::map<Counter, uint64_t> rises;
  for (const auto& [counter, value] : after.events) {
    if (const auto old = before.events.find(counter); old != before.events.end() && value >= old->second)
      rises[counter] = value - old->second;
  }
  return rises;
}

uint64_t rise_of(Counter counter, const std::map<Counter, uint64_t>& rises) {
  return rises.contains(counter) ? rises.at(counter) : 0;
}

// One sibling may be a lucky cable, so it takes two. Of an even number this is the worse middle one.
std::optional<double> usual_ratio(std::vector<double> ratios) {
  if (ratios.size() < 2) return std::nullopt;
  std::ranges::sort(ratios);
  return ratios[ratios.size() / 2];
}

}  // namespace

std::map<Counter, uint64_t> PhysicalLayer::update(PhysicalCounters counters, const Link& link, Time now) {
  if (counters_ && now <= read_at_) return {};
  age(now);
  ratio_.reset();
  auto rises = counters_ ? rises_between(*counters_, counters) : Rises();
  if (counters_ && link.trained_since && *link.trained_since <= read_at_) {
    judge_cable(rises, link, now);
    judge_pauses(rises, counters, now);
  } else {
    // Errors on the cable are normal while a link goes down or trains. The PCIe link has no part in that.
    std::erase_if(rises, [](const auto& rise) { return std::ranges::count(kPcieErrors, rise.first) == 0; });
  }
  uint64_t pcie_errors = 0;
  for (const auto counter : kPcieErrors) pcie_errors += rise_of(counter, rises);
  if (pcie_errors > 0) note(Reason::pcie_errors, "errors on the NIC's PCIe link", now);

  counters_ = std::move(counters);
  read_at_ = now;
  std::erase_if(rises, [](const auto& rise) {
    return rise.second == 0 || rise.first == Counter::fec_corrected_bits ||
           rise.first == Counter::fec_corrected_blocks;
  });
  return rises;
}

void PhysicalLayer::judge_cable(const Rises& rises, const Link& link, Time now) {
  // A link without FEC may have a few bad symbols, so those must come to as many as the port's own errors.
  if (rise_of(Counter::fec_uncorrectable_blocks, rises) > 0 ||
      rise_of(Counter::uncorrected_symbols, rises) >= kThresholds.errors / kThresholds.error_rises)
    note(Reason::link_errors, "errors that FEC did not correct", now);

  if (!link.rate || *link.rate <= Rate() || !rises.contains(Counter::fec_corrected_bits)) return;
  const double bits = 8 * link.rate->bytes_per_second * kSignallingOverhead * to_seconds(now - read_at_);
  const double ratio = static_cast<double>(rises.at(Counter::fec_corrected_bits)) / bits;
  ratio_ = ratio;
  const auto usual = usual_ratio(link.sibling_ratios);
  const double limit = !usual ? kThresholds.bit_error_ratio
                              : std::clamp(*usual * kThresholds.times_more_bit_errors,
                                           kThresholds.least_bit_error_ratio, kThresholds.bit_error_ratio);
  if (ratio > eased(limit, Reason::bit_errors)) {
    const auto others = usual ? fmt::format(" where like ports have {:.1e}", *usual) : "";
    note(Reason::bit_errors, fmt::format("a raw bit error ratio of {:.1e}{}", ratio, others), now);
  }
}

void PhysicalLayer::judge_pauses(const Rises& rises, const PhysicalCounters& counters, Time now) {
  const auto& before = counters_->pause_sent;
  const auto& after = counters.pause_sent;
  double share = 0;
  for (size_t i = 0; before.size() == after.size() && i < after.size(); ++i)
    share = std::max(share, (after[i] - before[i]) / (now - read_at_));
  // The limit is not eased, since a job could then keep the warning up after the storm.
  if (share >= kThresholds.pause_share) {
    note(Reason::pause_storm,
         fmt::format("it paused its switch {:.0f}% of the time", 100 * std::min(share, 1.0)), now);
  } else if (rise_of(Counter::pause_storms, rises) > 0) {
    note(Reason::pause_storm, "the NIC cut short a pause that did not end", now);
  }
}

// A value that hovers around a limit would otherwise raise and clear its warning again and again.
double PhysicalLayer::eased(double limit, Reason reason) const { return finding(reason) ? limit / 2 : limit; }

void PhysicalLayer::note(Reason reason, std::string detail, Time now) {
  auto& signs = signs_[reason];
  signs.times.push_back(now);
  signs.latest = std::move(detail);
  signs.stands |= std::ssize(signs.times) >= kThresholds.error_rises;
}

void PhysicalLayer::age(Time now) {
  const auto is_old = [&](Time at) { return at + kThresholds.history < now; };
  for (auto& [reason, signs] : signs_) std::erase_if(signs.times, is_old);
  std::erase_if(signs_, [](const auto& entry) { return entry.second.times.empty(); });
  if (is_old(read_at_)) ratio_.reset();
}

void PhysicalLayer::forget_cable() {
  signs_.erase(Reason::link_errors);
  signs_.erase(Reason::bit_errors);
}

std::optional<std::string> PhysicalLayer::finding(Reason reason) const {
  const auto found = signs_.find(reason);
  if (found == signs_.end() || !found->second.stands) return std::nullopt;
  const auto count = found->second.times.size();
  return fmt::format("{}, in {} reading{} in {}", found->second.latest, count, count == 1 ? "" : "s",
                     to_string(kThresholds.history));
}

std::vector<Problem> PhysicalLayer::warnings() const {
  std::vector<Problem> warnings;
  for (const auto reason : {Reason::bit_errors, Reason::pause_storm, Reason::pcie_errors}) {
    if (auto detail = finding(reason)) warnings.push_back({reason, std::move(*detail)});
  }
  return warnings;
}

}  // namespace fabricprobe
