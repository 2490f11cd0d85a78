#include "exporter/config/hosts/lines.hpp"

#include <algorithm>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

std::string_view unquoted(std::string_view value) {
  const bool quoted =
      value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'');
  return quoted ? trim(value.substr(1, value.size() - 2)) : value;
}

}  // namespace

std::optional<Line> LineReader::next() {
  if (rest_.empty()) return std::nullopt;
  const auto* end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view text(rest_.begin(), end);
  rest_.remove_prefix(text.size());
  rest_.remove_prefix(std::min<size_t>(rest_.starts_with("\r\n") ? 2 : 1, rest_.size()));
  return Line{++number_, text};
}

std::optional<Line> LineReader::next_content() {
  while (const auto line = next()) {
    const auto text = line->text.substr(0, line->text.find('#'));
    const auto last = text.find_last_not_of(kBlanks);
    if (last != std::string_view::npos) return Line{line->number, text.substr(0, last + 1)};
  }
  return std::nullopt;
}

size_t last_line_number(std::string_view text) {
  size_t number = 1;
  LineReader lines(text);
  while (const auto line = lines.next()) number = line->number;
  return number;
}

AssignmentLine split_assignments(std::string_view line) {
  AssignmentLine result;
  const auto close_previous = [&result](std::string_view text) {
    if (result.assignments.empty()) {
      result.head = trim(text);
    } else {
      result.assignments.back().value = unquoted(trim(text));
    }
  };
  for (auto equals = line.find('='); equals != std::string_view::npos; equals = line.find('=')) {
    const auto before = trim(line.substr(0, equals));
    const auto key_at = before.find_last_of(" \t,") + 1;  // npos + 1 is the start
    close_previous(before.substr(0, key_at));
    result.assignments.push_back({.key = before.substr(key_at)});
    line.remove_prefix(equals + 1);
  }
  close_previous(line);
  return result;
}

}  // namespace fabricprobe
