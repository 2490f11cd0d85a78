#include "exporter/host/setup/setup.hpp"

#include <sys/stat.h>

#include "exporter/config/hosts/hostlist.hpp"
#include "exporter/config/settings/topology_file.hpp"
#include "exporter/host/ports/interfaces.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

std::string own_label(const Config& config) {
  return config.node_name.empty() ? host_name() : config.node_name;
}

// A list of addresses gives this node no name, so it keeps its own.
const std::string& shown_name(const Setup& setup) {
  return parse_address(setup.membership.name) ? setup.label : setup.membership.name;
}

Result<std::vector<std::string>> listed_peers(const Config& config) {
  return config.peers_file.empty() ? config.peers : read_host_file(config.peers_file);
}

Result<Membership> find_membership(const Setup& setup, std::vector<std::string> peers) {
  Membership membership{
      .cluster = std::make_shared<Cluster>(Members(std::move(peers)), setup.topology, setup.rail_topologies)};
  const HostIdentity host{.host_name = setup.label, .addresses = host_addresses()};
  const auto index = find_self(membership.cluster->members(), host);
  if (!index) return pass_on(index);
  membership.index = *index;
  membership.name = membership.index ? membership.cluster->members()[*membership.index] : setup.label;
  return membership;
}

std::map<std::string, uint32_t> leaves_to_tell(const Setup& setup) {
  std::map<std::string, uint32_t> leaves;
  const auto look_in = [&](const std::string& rail, const Topology& topology) {
    const auto leaf = topology.leaf_of(shown_name(setup));
    if (leaf && !topology.leaf_of(setup.membership.name)) leaves[rail] = *leaf + 1;
  };
  look_in("", setup.topology);
  for (const auto& [rail, topology] : setup.rail_topologies) look_in(rail, topology);
  return leaves;
}

Result<void> read_files(Setup& setup) {
  const auto& config = setup.config;
  const auto into = [](auto& target) { return [&target](auto value) { target = std::move(value); }; };
  Result<void> done;
  if (!config.key_file.empty()) done = read_key_file(config.key_file).transform(into(setup.keys));
  if (done && !config.topology_file.empty())
    done = read_topology(config.topology_file).transform(into(setup.topology));
  if (done) done = read_declared_gpus(config).transform(into(setup.declared_gpus));
  for (const auto& [rail, file] : config.rail_topology_files) {
    if (done) done = read_topology(file).transform(into(setup.rail_topologies[rail]));
  }
  return done;
}

Result<std::vector<std::string>> whole_answer(const Config& config, std::vector<std::string> dns_peers) {
  if (!fills_a_dns_answer(dns_peers)) return dns_peers;
  return error(
      "peers_dns: {} has more addresses than DNS can list whole (4,000, or 2,300 of IPv6): split the "
      "fleet, or use peers_file",
      config.peers_dns);
}

}  // namespace

Result<Config> ConfigSource::read() const {
  auto config = file.empty() ? Config() : read_config(file);
  if (!config || !apply_flags) return config;
  return apply_flags(*config).transform([&] { return std::move(*config); });
}

Result<GpuPairing> read_declared_gpus(const Config& config) {
  const auto& file = config.gpu_affinity_file;
  if (file.empty()) return {};
  return read_text_file(file, 64 * kKiB).and_then([&](const std::string& text) {
    return parse_affinity(text, file.string());
  });
}

Result<std::vector<std::string>> find_peers(const Config& config) {
  if (config.peers_dns.empty()) return listed_peers(config);
  return look_up_peers(config.peers_dns).and_then([&](auto peers) {
    return whole_answer(config, std::move(peers));
  });
}

Result<std::vector<std::string>> look_up_peers(const std::string& name) {
  return resolve(name).transform([](std::vector<Address> addresses) {
    // A dual-stack service lists each pod twice, and nothing says which two addresses are one pod.
    if (std::ranges::any_of(addresses, is_ipv4)) std::erase_if(addresses, std::not_fn(is_ipv4));
    std::vector<std::string> peers;
    peers.reserve(addresses.size());
    for (const auto& address : addresses) peers.push_back(to_string(address));
    return Members(std::move(peers)).names();
  });
}

// An answer holds 64 KiB, and a server that has more addresses sends a different part of them each time.
bool fills_a_dns_answer(const std::vector<std::string>& addresses) {
  return !addresses.empty() && addresses.size() > (addresses.front().contains(':') ? 2'300 : 4'000);
}

Result<Setup> Setup::load(Config config, std::vector<std::string> dns_peers, KeyUse key_use) {
  Setup setup{.config = std::move(config)};
  setup.label = own_label(setup.config);

  auto peers = setup.config.peers_dns.empty() ? listed_peers(setup.config)
                                              : whole_answer(setup.config, std::move(dns_peers));
  if (!peers) return pass_on(peers);
  if (key_use == KeyUse::none) {
    setup.config.key_file.clear();
  } else if (setup.config.key_file.empty() && (!peers->empty() || !setup.config.peers_dns.empty())) {
    return error(
        "peers need a cluster key: run 'fabricprobe keygen /etc/fabricprobe/key', copy that file to every "
        "node, and set key_file; only 'check --ssh' needs none");
  }
  if (auto read = read_files(setup); !read) return pass_on(read);
  auto membership = find_membership(setup, std::move(*peers));
  if (!membership) return pass_on(membership);
  setup.membership = std::move(*membership);
  setup.config.peers = {};  // the membership has them
  if (!setup.config.cabling_file.empty()) {
    const auto cables = read_cabling(setup.config.cabling_file);
    if (!cables) return pass_on(cables);
    setup.cabling = CablingPlan::of(*cables, setup.membership.cluster->members(), lower(shown_name(setup)));
  }
  setup.cabling.leaves_to_tell = leaves_to_tell(setup);
  return setup;
}

Result<Setup> Setup::load_for_command(const ConfigSource& source, KeyUse key_use) {
  auto config = source.read();
  if (!config) return pass_on(config);
  const auto found =
      config->peers_dns.empty() ? std::vector<std::string>() : look_up_peers(config->peers_dns);
  return found.and_then([&](const auto& peers) { return load(std::move(*config), peers, key_use); });
}

NodeSettings Setup::node_settings() const {
  auto ports = config.ports_for(membership.name, shown_name(*this));
  ports.with_gpus = std::ranges::contains(config.probe.memory, Memory::cuda);
  ports.declared_gpus = declared_gpus;
  return {membership, shown_name(*this), config.slot, config.probe, std::move(ports), cabling};
}

std::vector<std::string> Setup::warnings() const {
  std::vector<std::string> warnings;
  const auto& members = membership.cluster->members();
  if (members.size() > 0 && !membership.index) {
    warnings.push_back(fmt::format(
        "this node ({}) is not among the peers, so it starts no probes to them: add it, or set node_name",
        label));
  }
  if (auto twice = node_listed_twice(members)) warnings.push_back(std::move(*twice));
  if (!config.cabling_file.empty() && cabling.own.empty() && cabling.addresses->empty())
    warnings.push_back(
        fmt::format("{} lists no cable of {}", config.cabling_file.string(), shown_name(*this)));
  const auto unplaced =
      std::ranges::count_if(members.names(), [&](const auto& name) { return !topology.leaf_of(name); });
  if (!config.topology_file.empty() && unplaced > 0 && !cabling.leaves_to_tell.contains("")) {
    warnings.push_back(fmt::format("{} of the peers are not in {}, and go by the order of their names",
                                   unplaced, config.topology_file.string()));
  }
  return warnings;
}

Result<PortsConfig> find_own_ports(const Config& config) {
  Setup setup{.config = config, .label = own_label(config)};
  const bool by_node =
      std::ranges::any_of(config.overrides, [](const auto& rule) { return !rule.nodes.empty(); });
  return (by_node ? find_peers(config) : std::vector<std::string>())
      .and_then([&](const auto& peers) { return find_membership(setup, peers); })
      .transform([&](Membership membership) {
        setup.membership = std::move(membership);
        return setup.node_settings().ports;
      });
}

std::string fingerprint(const ConfigSource& source, const Config& config) {
  std::vector files{source.file,          config.peers_file,   config.key_file,
                    config.topology_file, config.cabling_file, config.gpu_affinity_file};
  files.insert(files.end(), {config.web_cert_file, config.web_key_file, config.web_basic_auth_file});
  for (const auto& [rail, file] : config.rail_topology_files) files.push_back(file);
  std::string print;
  for (const auto& file : files) {
    struct stat facts{};
    if (!file.empty()) ::stat(file.c_str(), &facts);
    print +=
        fmt::format("{} {} {}.{};", facts.st_ino, facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  }
  return print;
}

}  // namespace fabricprobe
