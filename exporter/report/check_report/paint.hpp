#pragma once

#include "exporter/report/check_report/present.hpp"

namespace fabricprobe {

// The values are ANSI codes. Colour only repeats what the text says.
enum class Paint : uint8_t { heading = 1, bad = 31, good = 32, doubtful = 33 };

inline std::string painted(std::string_view text, Paint paint, const Presentation& how) {
  return how.colour ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(paint), text) : std::string(text);
}

}  // namespace fabricprobe
