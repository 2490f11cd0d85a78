#pragma once

#include <functional>

#include "exporter/report/check_report/digest.hpp"

// What a vendor needs besides the verdicts.

namespace fabricprobe {

// "90% of the expected rate"
std::string pass_mark_text(const CheckResults& findings);
// Firmware that differs from that of like NICs, and error counters that are high.
Section hardware_notes(const CheckResults& findings);
// A row for each port, under a row of headings.
std::vector<std::vector<std::string>> hardware_rows(const CheckResults& findings);
// Calls `take` with one line for each pair of hosts and kind of transfer.
void for_each_line_of_readings(const CheckResults& findings,
                               const std::function<void(const std::string&)>& take);

}  // namespace fabricprobe
