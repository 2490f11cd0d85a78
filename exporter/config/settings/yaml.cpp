#include "exporter/config/settings/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/config/hosts/lines.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

using YamlKind = YamlValue::Kind;

constexpr size_t kMaxYamlDepth = 16;
// These two count what anchors and aliases copy as well.
constexpr size_t kMaxYamlValues = 4 * kMaxNodes;
constexpr size_t kMaxYamlTextBytes = size_t{16} << 20;

size_t line_of(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

[[noreturn]] void fail_too_large(size_t line) {
  throw ConfigError(line, fmt::format("beyond the limit of {} values, {} MiB or {} levels, aliases included",
                                      kMaxYamlValues, kMaxYamlTextBytes >> 20, kMaxYamlDepth));
}

// Builds the tree from the parser's events. YAML::Load would accept repeated keys, drop later documents, and
// leave aliases to blow up in whoever walks them.
class YamlBuilder final : public YAML::EventHandler {
 public:
  YamlValue take_root() { return std::move(root_); }
  size_t last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a token that cannot start a value, yaml-cpp reports empty documents for ever.
    if (mark.pos == document_.pos) throw ConfigError(line_of(mark), "not valid YAML: unexpected character");
    document_ = mark;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(YamlKind::empty, mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag.size() > 1 && tag.front() == '!') {
      throw ConfigError(line_of(mark), fmt::format("YAML reads '{}' as a tag", printable(tag, 80)));
    }
    auto value = make(trim(text).empty() ? YamlKind::empty : YamlKind::scalar, mark);
    value.text = trim(text);
    add(std::move(value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw ConfigError(line_of(mark), "an alias is inside its own anchor");
    last_line_ = line_of(mark);
    charge(found->second, open_.size());
    auto copy = found->second;
    copy.line = last_line_;
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back({.value = make(YamlKind::list, mark), .anchor = anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back({.value = make(YamlKind::map, mark), .anchor = anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct OpenCollection {
    YamlValue value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<YamlValue> key;  // that waits for its value
    std::map<std::string, size_t> key_lines;
    std::vector<YamlValue> merged;  // the maps named by `<<`
  };

  YamlValue make(YamlKind kind, const YAML::Mark& mark) {
    if (kind != YamlKind::empty && root_.kind != YamlKind::empty) {
      throw ConfigError(
          line_of(document_),
          "a second YAML document starts here, or the indentation is wrong; the file must hold one document");
    }
    last_line_ = line_of(mark);
    YamlValue value{.kind = kind, .line = last_line_};
    charge(value, open_.size());
    return value;
  }

  void charge(const YamlValue& value, size_t depth) {
    text_bytes_ += value.key.size() + value.text.size();
    if (++values_ > kMaxYamlValues || text_bytes_ > kMaxYamlTextBytes || depth > kMaxYamlDepth) {
      fail_too_large(last_line_);
    }
    for (const auto& child : value.children) charge(child, depth + 1);
  }

  void add(YamlValue value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(value, 0);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      if (value.kind != YamlKind::empty) root_ = std::move(value);
    } else if (auto& parent = open_.back(); parent.value.kind == YamlKind::list) {
      parent.value.children.push_back(std::move(value));
    } else if (parent.key) {
      add_entry(parent, std::move(value));
    } else if (value.kind == YamlKind::scalar) {
      parent.key = std::move(value);
    } else {
      throw ConfigError(value.line, "a key is missing or is not a word; quote a value that has : [ or {");
    }
  }

  static void add_entry(OpenCollection& map, YamlValue value) {
    value.key = lower(map.key->text);
    value.line = map.key->line;
    map.key.reset();
    if (const auto [first, fresh] = map.key_lines.emplace(value.key, value.line); !fresh) {
      throw ConfigError(value.line, fmt::format("repeated key '{}', first given on line {}",
                                                printable(value.key, 80), first->second));
    }
    if (value.key != "<<") {
      map.value.children.push_back(std::move(value));
    } else if (value.kind == YamlKind::list) {
      map.merged = std::move(value.children);
    } else {
      map.merged.push_back(std::move(value));
    }
  }

  void close() {
    auto closed = std::move(open_.back());
    open_.pop_back();
    for (auto& source : closed.merged) {
      if (source.kind != YamlKind::map) throw ConfigError(source.line, "'<<' takes a map or a list of maps");
      for (auto& entry : source.children) {
        const bool fresh = closed.key_lines.emplace(entry.key, entry.line).second;
        if (fresh) closed.value.children.push_back(std::move(entry));
      }
    }
    add(std::move(closed.value), closed.anchor);
  }

  YamlValue root_;
  std::vector<OpenCollection> open_;
  std::map<YAML::anchor_t, YamlValue> anchors_;
  YAML::Mark document_ = YAML::Mark::null_mark();
  size_t last_line_ = 1;
  size_t values_ = 0;
  size_t text_bytes_ = 0;
};

// yaml-cpp may scan a whole [...] or {...} into memory before its first event, which is too late to refuse
// it.
void check_flow_size(std::string_view text) {
  size_t values = 0;
  LineReader lines(text);
  while (const auto line = lines.next()) {
    values += std::ranges::count_if(line->text, [](char c) { return c == ',' || c == '[' || c == '{'; });
    if (values > kMaxYamlValues) fail_too_large(line->number);
  }
}

// Text pasted from a web page has no-break spaces, which look like spaces and which YAML takes for letters.
std::string without_no_break_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string result;
  for (auto at = text.find(kNoBreakSpace); at != std::string_view::npos; at = text.find(kNoBreakSpace)) {
    result.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + kNoBreakSpace.size());
  }
  return result.append(text);
}

// Gives yaml-cpp LF for line ends and spaces for tabs, with the same line numbers. Indentation by tabs has
// one meaning as long as no other line is indented by spaces.
std::string with_plain_spacing(std::string_view text) {
  std::string result;
  std::optional<char> indent_character;
  LineReader lines(text);
  while (const auto line = lines.next()) {
    const auto content = trim(line->text);
    if (!content.empty() && !content.starts_with('#')) {
      const auto indent = line->text.substr(0, line->text.find_first_not_of(kBlanks));
      const auto tabs = std::ranges::count(indent, '\t');
      if (!indent.empty()) {
        if (!indent_character) indent_character = indent.front();
        if (indent.front() != indent_character || (tabs > 0 && indent.front() != '\t')) {
          throw ConfigError(line->number, "the file is indented with both tabs and spaces; use spaces");
        }
      }
      // Two columns for a tab line the keys of a list item up with the one after its dash.
      result.append(indent.size() + tabs, ' ');
      std::ranges::replace_copy(content, std::back_inserter(result), '\t', ' ');
    }
    result += '\n';
  }
  // yaml-cpp misses an unclosed quote if the text ends with a line break.
  return result + "#";
}

// Whether the line has brackets that belong to a value, as in gpu[1-4] or [::1]:80.
bool has_brackets_in_value(std::string_view text, size_t line_number) {
  LineReader lines(text);
  while (const auto line = lines.next_content()) {
    if (line->number != line_number) continue;
    return std::ranges::adjacent_find(line->text, [](unsigned char a, unsigned char b) {
             return (b == '[' && (std::isalnum(a) || a == '-' || a == '_' || a == '.')) ||
                    (a == ']' && b == ':');
           }) != line->text.end();
  }
  return false;
}

}  // namespace

const YamlValue* YamlValue::find(std::string_view child_key) const {
  const auto found = std::ranges::find(children, child_key, &YamlValue::key);
  return found == children.end() ? nullptr : &*found;
}

YamlValue parse_yaml(std::string_view text) {
  check_flow_size(text);
  std::istringstream stream(with_plain_spacing(without_no_break_spaces(text)));
  YamlBuilder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& failure) {
    // A mark past the last line says only that something stayed open.
    const bool at_end = failure.mark.is_null() || line_of(failure.mark) > last_line_number(text);
    const size_t line = at_end ? builder.last_line() : line_of(failure.mark);
    if (failure.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      throw ConfigError(line, "not valid YAML: a quote on this line or a later one is not closed");
    }
    const auto* hint = has_brackets_in_value(text, line)
                           ? R"(; quote a hostlist or an address that has brackets, as in ["gpu[1-4]"])"
                           : "";
    throw ConfigError(line, fmt::format("not valid YAML: {}{}", printable(failure.msg), hint));
  }
  return builder.take_root();
}

}  // namespace fabricprobe
