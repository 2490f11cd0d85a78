#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "exporter/report/check_report/present.hpp"
#include "tests/unit/present/made_up.hpp"

namespace fabricprobe {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

inline std::string shown(const CheckResults& findings, const Presentation& how = {}) {
  std::ostringstream out;
  present(findings, how, out);
  return out.str();
}

inline bool is_plain_text(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || c == '\r' || (c >= ' ' && c <= '~'); });
}

}  // namespace fabricprobe
