#include "exporter/config/settings/setting.hpp"

#include "exporter/config/hosts/host_set.hpp"

namespace fabricprobe {

void Setting::fail(std::string_view cause) const {
  throw ConfigError(value_->line, name_.empty() ? std::string(cause) : fmt::format("{}: {}", name_, cause));
}

std::vector<Setting> Setting::children() const {
  std::vector<Setting> result;
  result.reserve(value_->children.size());
  for (const auto& child : value_->children) {
    auto& name = result.emplace_back(child, *folder_).name_;
    name = name_;
    if (!name.empty() && !child.key.empty()) name += '.';
    name += printable(child.key, 80);
  }
  return result;
}

std::vector<Setting> Setting::entries() const {
  if (value_->kind == YamlValue::Kind::scalar) {
    fail("expected 'key: value' entries, with a space after each colon");
  }
  if (value_->kind == YamlValue::Kind::list && !value_->children.empty()) {
    fail("expected 'key: value' entries, not a list");
  }
  return children();
}

std::vector<Setting> Setting::items() const {
  const bool empty = value_->kind != YamlValue::Kind::scalar && value_->children.empty();
  if (!empty && value_->kind != YamlValue::Kind::list) fail("expected a list; start each entry with '- '");
  return children();
}

std::vector<Setting> Setting::one_or_more() const {
  return value_->kind == YamlValue::Kind::list ? children() : std::vector{*this};
}

const std::string& Setting::text() const {
  // A blank is as likely to be a template variable that was not set as a wish for the default.
  if (value_->kind == YamlValue::Kind::empty) fail("the value is missing; give one, or remove the line");
  if (value_->kind == YamlValue::Kind::list) fail("expected one value, not a list");
  if (value_->kind == YamlValue::Kind::map) fail("expected a value, not 'key: value' entries");
  return value_->text;
}

std::vector<std::string_view> Setting::words() const {
  auto pieces = split(text(), ", \t\n");
  if (pieces.empty()) fail("the value has nothing but commas");
  return pieces;
}

bool Setting::boolean() const {
  const auto word = lower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(fmt::format("'{}' is neither true nor false", printable(text(), 80)));
}

int Setting::integer(int least, int most) const {
  const auto word = lower(text());
  const auto number =
      word.starts_with("0x") ? parse_number<int>(word.substr(2), 16) : parse_number<int>(word);
  if (!number || *number < least || *number > most) {
    fail(fmt::format("'{}' is not a whole number from {} to {}", printable(text(), 80), least, most));
  }
  return *number;
}

double Setting::ratio() const { return require(parse_ratio(text())); }

Duration Setting::duration(Duration least, Duration most) const {
  const auto value = require(parse_duration(text()));
  if (value < least || value > most) {
    fail(fmt::format("'{}' is outside {} to {}", printable(text(), 80), to_string(least), to_string(most)));
  }
  return value;
}

std::filesystem::path Setting::path() const {
  const auto& written = text();
  if (written.starts_with('~')) fail("'~' is not expanded; write the full path");
  // Paths appear in messages as they are.
  if (std::ranges::any_of(written, [](unsigned char c) { return c < ' '; })) {
    fail(fmt::format("the path '{}' has a control character", printable(written)));
  }
  return *folder_ / written;
}

std::vector<std::string> Setting::hosts() const {
  HostSet set;
  for (const auto& item : one_or_more()) item.require(set.add(item.text()));
  return set.hosts();
}

Selector Setting::selector() const {
  std::string joined;
  for (const auto& item : one_or_more()) joined += (joined.empty() ? "" : ",") + item.text();
  if (joined.empty()) fail("the list is empty; name something, or remove the key");
  return require(Selector::parse(joined));
}

}  // namespace fabricprobe
