#pragma once

#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probe/base/result.hpp"

namespace fabricprobe {

constexpr std::string_view kBlanks = " \t\r\n\v\f";

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
// The non-empty, trimmed pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// The words of a small file, without its # comments. Blanks around a comma do not end a word.
struct Word {
  std::string text;
  size_t line = 0;
};
std::vector<Word> words_of(std::string_view text);

// Text from a device or a peer, made safe for labels, JSON and logs: printable ASCII, of bounded length.
std::string printable(std::string_view text, size_t limit = 255);

// Orders runs of digits by value, so that n2 comes before n10.
bool natural_less(std::string_view a, std::string_view b);

// The whole of `text` as a number.
template <typename T, typename... Base>
std::optional<T> parse_number(std::string_view text, Base... base) {
  T value{};
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value, base...);
  if (status != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

std::string errno_text(int number);

// A text file that a person saved, without its byte order mark. Refuses other encodings than UTF-8.
Result<std::string> read_text_file(const std::filesystem::path& path, size_t limit);

}  // namespace fabricprobe
