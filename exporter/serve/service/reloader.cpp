#include "exporter/serve/service/reloader.hpp"

#include <spdlog/spdlog.h>

#include "exporter/host/ports/interfaces.hpp"
#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kLookupInterval = 10s;

struct TopologyFile {
  std::string rail;  // empty for every rail
  std::filesystem::path file;
  bool empty = false;
};

std::vector<TopologyFile> topology_files(const Setup& setup) {
  std::vector<TopologyFile> files;
  if (!setup.config.topology_file.empty())
    files.push_back({"", setup.config.topology_file, setup.topology.empty()});
  for (const auto& [rail, file] : setup.config.rail_topology_files)
    files.push_back({rail, file, setup.rail_topologies.at(rail).empty()});
  return files;
}

}  // namespace

Result<Setup> Reloader::start() {
  auto setup = load();
  if (setup) first_ = setup->config;
  return setup;
}

Result<Setup> Reloader::load() {
  // Before the files are read, so that a change during the reading is seen afterwards.
  loaded_print_ = fingerprint(source_, watched_);
  auto config = source_.read();
  if (!config) return pass_on(config);
  // This file and the topologies may be empty from the start. One that becomes empty is more likely half
  // written.
  if (had_entries_ && !config->has_entries) return error("{} is empty", source_.file.string());
  if (auto followed = follow(*config); !followed) return pass_on(followed);
  auto setup = Setup::load(std::move(*config), *dns_peers_);
  if (!setup) return setup;
  return accept(*setup).transform([&] { return std::move(*setup); });
}

// Watches what `config` points to from now on, whether or not it loads.
Result<void> Reloader::follow(const Config& config) {
  const bool look_again = !dns_peers_ || config.peers_dns != watched_.peers_dns;
  watched_ = config;
  watched_.peers = {};
  loaded_print_ = fingerprint(source_, watched_);
  if (look_again) dns_peers_ = config.peers_dns.empty() ? Peers() : look_up_(config.peers_dns);
  if (dns_peers_) return {};
  if (first_) return error("peers_dns: {}", dns_peers_.error());
  spdlog::warn("{}", dns_peers_.error());
  dns_peers_ = Peers();
  return {};
}

// The last checks. What passes is the set-up that later ones are compared with.
Result<void> Reloader::accept(const Setup& setup) {
  std::set<std::string> with_topology;
  for (const auto& [rail, file, empty] : topology_files(setup)) {
    if (empty && with_topology_.contains(rail)) return error("{} is empty: it places no node", file.string());
    if (!empty) with_topology.insert(rail);
  }
  return read_web_access(setup.config).transform([&](WebAccess access) {
    web_access_ = std::move(access);
    had_entries_ = setup.config.has_entries;
    with_topology_ = std::move(with_topology);
    unlisted_in_ = setup.membership.index || setup.membership.cluster->members().size() == 0
                       ? nullptr
                       : setup.membership.cluster;
  });
}

bool Reloader::network_changed(Time now) {
  if (now < next_lookup_) return false;
  next_lookup_ = now + kLookupInterval;
  return dns_changed() || own_address_came_up();
}

// Pods come and go during a roll-out, and each new list reshuffles the tournament. So a list applies only
// once two look-ups agree, and a failed look-up changes nothing.
bool Reloader::dns_changed() {
  if (watched_.peers_dns.empty()) return false;
  const auto found = look_up_(watched_.peers_dns);
  if (!found) return false;
  // No two of these agree. The first goes on, to be refused.
  if (fills_a_dns_answer(*found)) return !fills_a_dns_answer(std::exchange(dns_peers_, found).value_or({}));
  if (std::exchange(dns_candidate_, *found) != *found) return false;
  return std::exchange(dns_peers_, found) != found;
}

// DHCP or IPoIB may bring up the address under which this node is listed after the exporter has started.
bool Reloader::own_address_came_up() {
  const auto listed = [this](const std::string& address) {
    return unlisted_in_->members().find(address).has_value();
  };
  if (!unlisted_in_ || std::ranges::none_of(host_addresses(), listed)) return false;
  unlisted_in_.reset();
  return true;
}

std::optional<Result<Setup>> Reloader::poll(bool forced, Time now) {
  const auto print = fingerprint(source_, watched_);
  // A file that is still being written must not be read.
  const bool settled = std::exchange(last_print_, print) == print;
  if (!network_changed(now) && !forced && !(settled && print != loaded_print_)) return std::nullopt;

  auto setup = load();
  if (!setup) return setup;
  auto& config = setup->config;
  if (std::tie(config.web_listen, config.control_port, config.sysfs_root, config.state_dir) !=
      std::tie(first_->web_listen, first_->control_port, first_->sysfs_root, first_->state_dir)) {
    spdlog::warn("web.listen, control.port, sysfs_root and state_dir change only at a restart");
    config.control_port = first_->control_port;
  }
  return setup;
}

}  // namespace fabricprobe
