#include "exporter/config/settings/config.hpp"

#include <span>

#include "exporter/config/hosts/host_name.hpp"
#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/config/settings/key_hint.hpp"
#include "exporter/config/settings/port_values.hpp"
#include "exporter/config/settings/setting.hpp"
#include "probe/measure/plan.hpp"

namespace fabricprobe {
namespace {

constexpr size_t kMaxConfigBytes = 4 * kMiB;
constexpr size_t kMaxOverrideNodes = 4 * kMaxNodes;  // summed over all entries

template <typename Target>
struct KeyReader {
  std::string_view name;  // dots part sections
  void (*read)(const Setting&, Target&);
};

PortRule read_ports(const Setting& section);
std::vector<PortRule> read_overrides(const Setting& list);

template <typename T>
std::vector<T> not_empty(const Setting& setting, std::vector<T> values) {
  if (values.empty()) setting.fail("the list is empty; name something, or remove the key");
  return values;
}

std::string read_dns_name(const Setting& setting) {
  // Here a trailing dot stays: it keeps the resolver from trying its search domains first.
  return setting.require(standard_host(setting.text())) + (setting.text().ends_with('.') ? "." : "");
}

std::map<std::string, std::filesystem::path> read_rail_files(const Setting& setting) {
  std::map<std::string, std::filesystem::path> files;
  for (const auto& entry : setting.entries()) {
    const auto rail = read_rail_name(entry, entry.yaml().key);
    files[rail] = entry.path();
  }
  return files;
}

// A new key takes one line in one of these tables, and a row in docs/configuration.md.
using In = const Setting&;
// clang-format off
constexpr auto kConfigKeys = std::to_array<KeyReader<Config>>({
  {"node_name",           [](In in, Config& c) { c.node_name = in.require(standard_host(in.text())); }},
  {"peers",               [](In in, Config& c) { c.peers = in.hosts(); }},
  {"peers_file",          [](In in, Config& c) { c.peers_file = in.path(); }},
  {"peers_dns",           [](In in, Config& c) { c.peers_dns = read_dns_name(in); }},
  {"key_file",            [](In in, Config& c) { c.key_file = in.path(); }},
  {"topology_file",       [](In in, Config& c) { c.topology_file = in.path(); }},
  {"rail_topology_files", [](In in, Config& c) { c.rail_topology_files = read_rail_files(in); }},
  {"cabling_file",        [](In in, Config& c) { c.cabling_file = in.path(); }},
  {"neighbors_file",      [](In in, Config& c) { c.neighbors_file = in.path(); }},
  {"state_dir",           [](In in, Config& c) { c.state_dir = in.path(); }},
  {"sysfs_root",          [](In in, Config& c) { c.sysfs_root = in.path(); }},
  {"log_level",           [](In in, Config& c) { c.log_level = in.choice<LogLevel>(); }},
  {"web.listen",          [](In in, Config& c) { c.web_listen = in.require(parse_listen_address(in.text())); }},
  {"web.tls.cert_file",   [](In in, Config& c) { c.web_cert_file = in.path(); }},
  {"web.tls.key_file",    [](In in, Config& c) { c.web_key_file = in.path(); }},
  {"web.basic_auth_file", [](In in, Config& c) { c.web_basic_auth_file = in.path(); }},
  {"control.port",        [](In in, Config& c) { c.control_port = in.integer(1, 65535); }},
  {"control.interfaces",  [](In in, Config& c) { c.control_interfaces = in.selector(); }},
  {"schedule.slot",       [](In in, Config& c) { c.slot = in.duration(200ms, 1h); }},
  {"probe.operations",    [](In in, Config& c) { c.probe.operations = in.choices<Operation>(); }},
  {"probe.memory",        [](In in, Config& c) { c.probe.memory = not_empty(in, in.choices<Memory>()); }},
  {"probe.duration",      [](In in, Config& c) { c.probe.duration = in.duration(1ms, 1s); }},
  {"probe.pass_ratio",    [](In in, Config& c) { c.probe.pass_ratio = in.ratio(); }},
  {"probe.max_duty",      [](In in, Config& c) { c.probe.max_duty = in.ratio(); }},
  {"probe.quiet_period",  [](In in, Config& c) { c.probe.quiet_period = in.duration(0s, 24h); }},
  {"probe.cross_rail",    [](In in, Config& c) { c.probe.cross_rail = in.boolean(); }},
  {"probe.connection",    [](In in, Config& c) { c.probe.connection = in.choice<Connection>(); }},
  {"probe.queue_pairs",   [](In in, Config& c) { c.probe.queue_pairs = in.integer(1, kMaxQueuePairs); }},
  {"probe.ece",           [](In in, Config& c) { c.probe.ece = in.boolean(); }},
  {"probe.spot_checks",   [](In in, Config& c) { c.probe.spot_checks = in.boolean(); }},
  {"gpu_affinity_file",   [](In in, Config& c) { c.gpu_affinity_file = in.path(); }},
  {"ports",               [](In in, Config& c) { c.ports = read_ports(in); }},
  {"overrides",           [](In in, Config& c) { c.overrides = read_overrides(in); }},
});

// Of `ports`, and of each entry of `overrides`.
constexpr auto kPortKeys = std::to_array<KeyReader<PortRule>>({
  {"select",           [](In in, PortRule& r) { r.select = in.selector(); }},
  {"expected_count",   [](In in, PortRule& r) { r.expected_count = in.integer(0, 1024); }},
  {"expected_rate",    [](In in, PortRule& r) { r.set(&PortSettings::expected_rate, in.require(parse_rate(in.text()))); }},
  {"expected_mtu",     [](In in, PortRule& r) { r.set(&PortSettings::expected_mtu, read_rdma_mtu(in)); }},
  {"numa_node",        [](In in, PortRule& r) { r.set(&PortSettings::numa_node, in.integer(0, 1023)); }},
  {"traffic_class",    [](In in, PortRule& r) { r.set(&PortSettings::traffic_class, in.integer(0, 255)); }},
  {"service_level",    [](In in, PortRule& r) { r.set(&PortSettings::service_level, in.integer(0, 15)); }},
  {"pkey",             [](In in, PortRule& r) { r.set(&PortSettings::pkey, read_pkey(in)); }},
  {"gid_index",        [](In in, PortRule& r) { r.set(&GidRule::index, in.integer(0, 255)); }},
  {"gid_subnet",       [](In in, PortRule& r) { r.set(&GidRule::subnet, in.require(Subnet::parse(in.text()))); }},
  {"gid_netdev",       [](In in, PortRule& r) { r.set(&GidRule::netdev, read_netdev(in)); }},
  {"relaxed_ordering", [](In in, PortRule& r) { r.set(&PortSettings::relaxed_ordering, in.boolean()); }},
  {"ignore_virtual_functions", [](In in, PortRule& r) { r.set(&PortSettings::ignore_virtual_functions, in.boolean()); }},
  {"gpu",              [](In in, PortRule& r) { r.set(&PortSettings::gpu, in.require(parse_gpu(in.text()))); }},
  {"rails",            [](In in, PortRule& r) { r.rails = read_rail_map(in); }},
});

// Of an entry of `overrides` only.
constexpr auto kOverrideKeys = std::to_array<KeyReader<PortRule>>({
  {"nodes",   [](In in, PortRule& r) { r.nodes = not_empty(in, in.hosts()); }},
  {"devices", [](In in, PortRule& r) { r.devices = in.selector(); }},
  {"rail",    [](In in, PortRule& r) { r.set(&PortSettings::rail, read_rail_name(in, in.text())); }},
});
// clang-format on

// The full names of all keys and sections.
std::vector<std::string> known_key_names() {
  std::vector<std::string> known;
  for (const auto& key : kConfigKeys) {
    for (auto dot = key.name.find('.'); dot != std::string_view::npos; dot = key.name.find('.', dot + 1)) {
      known.emplace_back(key.name.substr(0, dot));
    }
    known.emplace_back(key.name);
  }
  for (const auto& key : kPortKeys) known.push_back(fmt::format("ports.{}", key.name));
  for (const auto& key : kPortKeys) known.push_back(fmt::format("overrides.{}", key.name));
  for (const auto& key : kOverrideKeys) known.push_back(fmt::format("overrides.{}", key.name));
  return known;
}

[[noreturn]] void fail_unknown_key(const YamlValue& entry, std::string_view section) {
  const auto place = section.empty() ? "" : fmt::format(" under '{}'", section);
  // In {select: a,b} the comma ends the value, and b becomes a key.
  const auto* comma = entry.kind == YamlValue::Kind::empty && !section.empty()
                          ? " (if it is part of a comma list inside {...}, quote that list)"
                          : "";
  throw ConfigError(entry.line, fmt::format("unknown key '{}'{}; {}{}", printable(entry.key, 80), place,
                                            hint_for_key(entry.key, section, known_key_names()), comma));
}

// Whether the table has the key.
template <typename Target>
bool read_key(std::span<const KeyReader<Target>> table, std::string_view name, In value, Target& target) {
  const auto key = std::ranges::find(table, name, &KeyReader<Target>::name);
  if (key == table.end()) return false;
  key->read(value, target);
  return true;
}

void read_section(const Setting& section, const std::string& section_name, Config& config) {
  for (const auto& entry : section.entries()) {
    const auto& key = entry.yaml().key;
    // A dotted key would be a second way to write, and so to repeat, a setting.
    if (key.contains('.')) fail_unknown_key(entry.yaml(), section_name);
    const auto name = section_name.empty() ? key : fmt::format("{}.{}", section_name, key);
    if (read_key<Config>(kConfigKeys, name, entry, config)) continue;
    const auto is_inside = [&name](const auto& known) { return known.name.starts_with(name + "."); };
    if (std::ranges::none_of(kConfigKeys, is_inside)) fail_unknown_key(entry.yaml(), section_name);
    read_section(entry, name, config);
  }
}

PortRule read_ports(const Setting& section) {
  PortRule rule;
  for (const auto& entry : section.entries()) {
    if (!read_key<PortRule>(kPortKeys, entry.yaml().key, entry, rule))
      fail_unknown_key(entry.yaml(), "ports");
  }
  return rule;
}

PortRule read_override(const Setting& item) {
  PortRule rule;
  for (const auto& entry : item.entries()) {
    const auto& key = entry.yaml().key;
    if (!read_key<PortRule>(kOverrideKeys, key, entry, rule) &&
        !read_key<PortRule>(kPortKeys, key, entry, rule)) {
      fail_unknown_key(entry.yaml(), "overrides");
    }
  }
  if (rule.nodes.empty() && !rule.devices) item.fail("an entry needs 'nodes', 'devices' or both");
  if (rule.devices && (rule.select || rule.expected_count)) {
    item.fail("'select' and 'expected_count' are about a whole node, and cannot go with 'devices'");
  }
  return rule;
}

std::vector<PortRule> read_overrides(const Setting& list) {
  std::vector<PortRule> rules;
  size_t nodes = 0;
  for (const auto& item : list.items()) {
    nodes += rules.emplace_back(read_override(item)).nodes.size();
    if (nodes > kMaxOverrideNodes) {
      item.fail(fmt::format("the entries together name more than the limit of {} nodes", kMaxOverrideNodes));
    }
  }
  return rules;
}

void check_one_source_of_peers(const YamlValue& root, const Config& config) {
  const YamlValue* first = nullptr;
  for (const auto& entry : root.children) {
    const bool gives_peers = (entry.key == "peers" && !config.peers.empty()) || entry.key == "peers_file" ||
                             entry.key == "peers_dns";
    if (!gives_peers) continue;
    if (first != nullptr) {
      throw ConfigError(entry.line, fmt::format("'{}' cannot go with '{}' on line {}; keep one of them",
                                                entry.key, first->key, first->line));
    }
    first = &entry;
  }
}

void check_distinct_tcp_ports(const YamlValue& root, const Config& config) {
  if (config.web_listen.port != config.control_port) return;
  // The defaults differ, so the file sets at least one of the two.
  const auto* control = root.find("control");
  const auto* port = control != nullptr ? control->find("port") : nullptr;
  throw ConfigError((port != nullptr ? port : root.find("web")->find("listen"))->line,
                    fmt::format("web.listen and control.port both use port {}", config.control_port));
}

std::optional<std::filesystem::path> state_dir_in(std::string_view text,
                                                  const std::filesystem::path& folder) {
  try {
    const auto root = parse_yaml(text);
    const auto* entry = root.find("state_dir");
    return entry != nullptr ? std::optional(Setting(*entry, folder).path()) : std::nullopt;
  } catch (const ConfigError&) {
    return std::nullopt;
  }
}

}  // namespace

Result<Config> parse_config(std::string_view text, const std::filesystem::path& source) {
  try {
    const auto root = parse_yaml(text);
    const auto folder = source.parent_path();
    Config config;
    config.has_entries = !root.children.empty();
    read_section(Setting(root, folder), "", config);
    check_one_source_of_peers(root, config);
    check_distinct_tcp_ports(root, config);
    return config;
  } catch (const ConfigError& failure) {
    return error("{}:{}: {}", source.string(), failure.line, failure.what());
  }
}

Result<Config> read_config(const std::filesystem::path& path) {
  const auto text = read_text_file(path, kMaxConfigBytes);
  if (!text) return pass_on(text);
  return parse_config(*text, path);
}

std::optional<std::filesystem::path> salvage_state_dir(const std::filesystem::path& path) {
  const auto text = read_text_file(path, kMaxConfigBytes).value_or("");
  auto found = state_dir_in(text, path.parent_path());
  // Where the whole is not YAML, the one line may still be.
  for (const auto line : split(text, "\r\n")) {
    if (!found && lower(line).starts_with("state_dir")) found = state_dir_in(line, path.parent_path());
  }
  return found;
}

}  // namespace fabricprobe
