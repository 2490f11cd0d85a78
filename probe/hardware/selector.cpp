#include "probe/hardware/selector.hpp"

#include <algorithm>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMaxSelectorEntries = 256;

bool take_marker(std::string_view& text, char marker) {
  if (!text.starts_with(marker)) return false;
  text = trim(text.substr(1));
  return true;
}

// Removes everything up to and including the next colon. Unlike `split`, it keeps empty fields.
std::string_view take_field(std::string_view& text) {
  const auto end = std::min(text.find(':'), text.size());
  const auto field = trim(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return field;
}

// NCCL writes "not given" as an empty field or as -1.
Result<std::optional<int>> take_number_field(std::string_view& text, std::string_view what) {
  const auto field = take_field(text);
  if (field.empty() || field == "-1") return std::nullopt;
  const auto number = parse_number<int>(field);
  if (!number || *number < 0) return error("the {} '{}' is not a number", what, printable(field));
  return number;
}

Result<void> check_entry_name(std::string_view name) {
  const auto has_any = [&](std::string_view set) {
    return name.find_first_of(set) != std::string_view::npos;
  };
  if (name.empty()) return error("the name is missing");
  if (has_any("^="))
    return error("^ and = go at the start of the list, in that order, and apply to all of it");
  if (has_any("*?[]{}")) return error("there are no wildcards; a name is a prefix, so mlx5 selects mlx5_0");
  if (has_any(" ;\"'/") || printable(name) != name) return error("not a name; separate names with commas");
  return {};
}

}  // namespace

Result<Selector> Selector::parse(std::string_view text) {
  Selector selector;
  text = trim(text);
  selector.inverted_ = take_marker(text, '^');
  selector.exact_ = take_marker(text, '=');
  // An exact list in nccl.conf reads NCCL_IB_HCA==mlx5_0, and gets copied with both signs.
  take_marker(text, '=');

  const auto pieces = split(text, ",");
  if (pieces.size() > kMaxSelectorEntries) {
    return error("{} entries are more than the limit of {}", pieces.size(), kMaxSelectorEntries);
  }
  for (const auto piece : pieces) {
    auto entry = parse_entry(piece);
    if (!entry) return error("in '{}': {}", printable(piece), entry.error());
    selector.entries_.push_back(std::move(*entry));
  }
  return selector;
}

Result<Selector::Entry> Selector::parse_entry(std::string_view text) {
  const auto name = take_field(text);
  if (const auto checked = check_entry_name(name); !checked) return pass_on(checked);
  const auto port = take_number_field(text, "port");
  if (!port) return pass_on(port);
  const auto rail = take_number_field(text, "rail");
  if (!rail) return pass_on(rail);
  if (const auto plane = take_number_field(text, "plane"); !plane) return pass_on(plane);
  if (!text.empty()) return error("too many fields; the most is name:port:rail:plane");
  return Entry{.name = std::string(name), .port = *port, .rail = *rail};
}

bool Selector::matches(std::string_view name) const {
  // As in NCCL, an empty list stands for everything, so a lone ^ selects nothing.
  if (entries_.empty()) return !inverted_;
  // Leaving out one port of a device leaves its other ports in.
  const auto decides = [&](const Entry& entry) { return covers(entry, name) && !(inverted_ && entry.port); };
  return std::ranges::any_of(entries_, decides) != inverted_;
}

bool Selector::matches(std::string_view name, int port) const {
  return (entries_.empty() || first_match(name, port) != nullptr) != inverted_;
}

bool Selector::names(std::string_view name, int port) const {
  return !inverted_ && std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.name == name && entry.port.value_or(port) == port;
  });
}

std::optional<int> Selector::rail(std::string_view name, int port) const {
  const Entry* entry = inverted_ ? nullptr : first_match(name, port);
  return entry ? entry->rail : std::nullopt;
}

bool Selector::covers(const Entry& entry, std::string_view name) const {
  return exact_ ? name == entry.name : name.starts_with(entry.name);
}

const Selector::Entry* Selector::first_match(std::string_view name, int port) const {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return covers(entry, name) && entry.port.value_or(port) == port; });
  return found == entries_.end() ? nullptr : &*found;
}

}  // namespace fabricprobe
