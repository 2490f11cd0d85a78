#include "probe/base/text.hpp"

#include <fcntl.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "probe/base/descriptor.hpp"

namespace fabricprobe {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Removes the leading digits from `text`, and returns them without their leading zeros.
std::string_view take_digits(std::string_view& text) {
  auto digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::vector<Word> words_of(std::string_view text) {
  std::vector<Word> words;
  for (size_t line = 1; !text.empty(); ++line) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size());
    for (const auto word : split(text.substr(0, std::min(end, text.find('#'))), kBlanks)) {
      const bool joins = !words.empty() && words.back().line == line &&
                         (words.back().text.ends_with(',') || word.starts_with(','));
      (joins ? words.back() : words.emplace_back(Word{.line = line})).text += word;
    }
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return words;
}

std::string printable(std::string_view text, size_t limit) {
  std::string result(text.substr(0, limit));
  std::ranges::replace_if(result, [](char c) { return c < ' ' || c > '~'; }, '?');
  return result;
}

bool natural_less(std::string_view a, std::string_view b) {
  const auto whole_a = a;
  const auto whole_b = b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const auto x = take_digits(a);
      const auto y = take_digits(b);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else if (a.front() != b.front()) {
      return a.front() < b.front();
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? whole_a < whole_b : a.empty();
}

std::string errno_text(int number) { return std::generic_category().message(number); }

Result<std::string> read_text_file(const std::filesystem::path& path, size_t limit) {
  // A pipe may be written by a command that is still running, or by nobody.
  constexpr Duration kWriterPatience = 10s;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file.get() < 0) return error("{}: {}", path.string(), errno_text(errno));
  const auto deadline = Clock::now() + kWriterPatience;
  std::string text;
  std::array<char, 16384> chunk{};
  for (ssize_t size = 1; size > 0; text.append(chunk.data(), size)) {
    if (text.size() > limit) return error("{}: larger than the limit of {} bytes", path.string(), limit);
    if (!becomes_readable(file.get(), deadline - Clock::now()))
      return error("{}: a pipe whose writer did not finish within {}", path.string(),
                   to_string(kWriterPatience));
    size = ::read(file.get(), chunk.data(), chunk.size());
    if (size < 0) return error("{}: {}", path.string(), errno_text(errno));
  }
  if (text.contains('\0')) {
    return error("{}: not UTF-8 text (is it UTF-16?); save it as UTF-8", path.string());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace fabricprobe
