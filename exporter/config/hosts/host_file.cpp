#include <algorithm>

#include "exporter/config/hosts/file_sd.hpp"
#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/hosts/host_set.hpp"
#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/config/hosts/lines.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

// Takes the host out of [user@]host[:N], where N is MPICH's process count or a target's port.
std::string_view bare_host(std::string_view entry) {
  if (const auto at = entry.find('@'); at != std::string_view::npos) entry.remove_prefix(at + 1);
  const auto colon = entry.rfind(':');
  if (colon == std::string_view::npos || !parse_number<unsigned>(entry.substr(colon + 1))) return entry;
  const auto host = entry.substr(0, colon);
  // The last group of an IPv6 address without brackets is no number to drop.
  return !host.contains(':') || host.starts_with('[') ? host : entry;
}

Result<void> add_host_entries(std::string_view text, HostSet& hosts) {
  for (const auto entry : hostlist_entries(text)) {
    const auto host = bare_host(entry);
    if (host.empty()) return error("'{}' has no host name", printable(entry, 80));
    if (auto added = hosts.add(host); !added) return added;
  }
  return {};
}

// Options are of no use here. They are checked because a lost line break hides a host in one.
Result<void> check_mpi_option(const Assignment& option) {
  const auto key = lower(option.key);
  if (key.ends_with("slots") && !parse_number<unsigned>(option.value)) {
    return error("{} must be a number, not '{}'", printable(key, 80), printable(option.value, 80));
  }
  if (option.value.find_first_of(kBlanks) != std::string_view::npos) {
    return error("unexpected text in '{}={}'; hosts come before options", printable(key, 80),
                 printable(option.value, 80));
  }
  return {};
}

// Taken as a list, "10.0.0.1 gpu1" would make two nodes of one.
bool looks_like_etc_hosts(std::string_view text) {
  const auto blank = text.find_first_of(kBlanks);
  if (blank == std::string_view::npos || !standard_address(text.substr(0, blank))) return false;
  const auto second = trim(text.substr(blank));
  const auto name = standard_host(second.substr(0, second.find_first_of(kBlanks)));
  return name && !standard_address(*name);
}

Result<void> add_host_line(std::string_view text, HostSet& hosts) {
  const auto line = split_assignments(text);
  if (line.head.empty()) return error("'{}' does not start with a host name", printable(trim(text), 80));
  if (looks_like_etc_hosts(line.head)) {
    return error("'{}' looks like a line of /etc/hosts; give each node's name or its address, not both",
                 printable(line.head, 80));
  }
  for (const auto& option : line.assignments) {
    if (auto checked = check_mpi_option(option); !checked) return checked;
  }
  return add_host_entries(line.head, hosts);
}

Result<void> add_host_lines(std::string_view text, std::string_view source, HostSet& hosts) {
  LineReader lines(text);
  while (const auto line = lines.next_content()) {
    const auto added = add_host_line(line->text, hosts);
    if (!added) return error("{}:{}: {}", source, line->number, added.error());
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> parse_host_file(std::string_view text, std::string_view source) {
  HostSet hosts;
  const auto add_target = [&hosts](std::string_view target) { return add_host_entries(target, hosts); };
  const auto read = looks_like_json(text) ? visit_file_sd_targets(text, source, add_target)
                                          : add_host_lines(text, source, hosts);
  if (!read) return pass_on(read);
  if (hosts.hosts().empty()) return error("{}:1: the file lists no hosts", source);
  return hosts.hosts();
}

Result<std::vector<std::string>> read_host_file(const std::filesystem::path& path) {
  const auto text = read_text_file(path, kMaxNodeFileBytes);
  if (!text) return pass_on(text);
  return parse_host_file(*text, path.string());
}

}  // namespace fabricprobe
