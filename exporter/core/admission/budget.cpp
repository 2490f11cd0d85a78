#include "exporter/core/admission/budget.hpp"

namespace fabricprobe {

namespace {

bool is_repeat(Purpose purpose) { return purpose == Purpose::repeat || purpose == Purpose::route_check; }

}  // namespace

bool Budget::allows(Purpose purpose, Duration worst_case, double max_duty, Time now) {
  std::erase_if(charges_, [&](const Charge& charge) { return charge.at + kWindow <= now; });
  Duration total{};
  Duration like{};
  Duration repeats{};
  for (const auto& charge : charges_) {
    total += charge.used;
    if (is_first_attempt(charge.purpose) == is_first_attempt(purpose)) like += charge.used;
    if (is_repeat(charge.purpose)) repeats += charge.used;
  }
  const auto limit = scaled(kWindow, max_duty);
  return total + worst_case <= limit &&
         like < scaled(limit, is_first_attempt(purpose) ? kFirstAttemptShare : kDiagnosisShare) &&
         (!is_repeat(purpose) || repeats < scaled(limit, kRepeatShare));
}

void Budget::charge(Purpose purpose, Duration used, Time now) { charges_.push_back({now, used, purpose}); }

}  // namespace fabricprobe
