#pragma once

#include "exporter/core/sweep/check_results.hpp"

// What the table and the page say in words. Text from here is printable.

namespace fabricprobe {

struct Tally {
  size_t passed = 0;
  size_t failed = 0;
  size_t unmeasured = 0;
  size_t passed_on_repeat = 0;  // of those that passed
  size_t unreachable_hosts = 0;
};
Tally tally_of(const CheckResults& findings);

// "PASS", "FAIL" or "INCOMPLETE", as the exit code has it.
std::string_view headline_of(const CheckResults& findings);
std::string summary_of(const CheckResults& findings);

struct Section {
  struct Entry {
    std::string subject;
    std::string finding;
    std::string_view next_step;  // may be empty
  };

  std::string_view title;
  std::vector<Entry> entries;
  size_t left_out = 0;
};
// Those that have something to say, in the order to read them. `limit` caps all but the suspects.
std::vector<Section> sections_of(const CheckResults& findings, size_t limit);

}  // namespace fabricprobe
