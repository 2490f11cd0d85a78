#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace fabricprobe {

// Gives each row that has any text to `take`, with the number of its last line, until that returns false.
// Cells come trimmed. Says whether every quote was closed.
bool read_csv(std::string_view text, char separator,
              const std::function<bool(size_t line, std::span<const std::string> cells)>& take);

}  // namespace fabricprobe
