#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace fabricprobe {

struct Line {
  size_t number = 0;  // from 1
  std::string_view text;
};

// Walks the lines of a file, whether they end in LF, CRLF or CR.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  std::optional<Line> next();
  // The next line that holds more than a `#` comment, without that comment and the blanks at its end.
  std::optional<Line> next_content();

 private:
  std::string_view rest_;
  size_t number_ = 0;
};

// 1 for an empty text.
size_t last_line_number(std::string_view text);

struct Assignment {
  std::string_view key;
  std::string_view value;  // trimmed, and without its quotes
};

struct AssignmentLine {
  std::string_view head;  // what stands before the first key
  std::vector<Assignment> assignments;
};

// Splits "head key=value key = value". A value runs up to the next key, so it may hold blanks.
AssignmentLine split_assignments(std::string_view line);

}  // namespace fabricprobe
