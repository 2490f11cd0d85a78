#include "exporter/serve/reloader.hpp"

#include <spdlog/spdlog.h>

#include "probe/base/text.hpp"

namespace fabricprobe {
namespace {

constexpr Duration kLookupInterval = 10s;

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
  if (config->peers_dns != watched_.peers_dns) {
    const auto found =
        config->peers_dns.empty() ? std::vector<std::string>() : look_up_peers(config->peers_dns);
    if (!found) spdlog::warn("{}", found.error());
    dns_peers_ = found.value_or(std::vector<std::string>());
  }
  watched_ = *config;
  watched_.peers = {};
  loaded_print_ = fingerprint(source_, watched_);
  return Setup::load(std::move(*config), dns_peers_).and_then([this](Setup setup) {
    return read_web_access(setup.config).map([&](WebAccess access) {
      web_access_ = std::move(access);
      return std::move(setup);
    });
  });
}

// Pods come and go during a roll-out, and each new list reshuffles the tournament. So a list applies only
// once two look-ups agree, and a failed look-up changes nothing.
bool Reloader::dns_changed(Time now) {
  if (watched_.peers_dns.empty() || now < next_lookup_) return false;
  next_lookup_ = now + kLookupInterval;
  const auto found = look_up_peers(watched_.peers_dns);
  if (!found || std::exchange(dns_candidate_, *found) != *found) return false;
  return std::exchange(dns_peers_, *found) != *found;
}

std::optional<Result<Setup>> Reloader::poll(bool forced, Time now) {
  const auto print = fingerprint(source_, watched_);
  // A file that is still being written must not be read.
  const bool settled = std::exchange(last_print_, print) == print;
  if (!dns_changed(now) && !forced && !(settled && print != loaded_print_)) return std::nullopt;

  auto setup = load();
  if (!setup) return setup;
  if (std::error_code ignored;
      !source_.file.empty() && std::filesystem::file_size(source_.file, ignored) == 0) {
    return error("{} is empty", source_.file.string());
  }
  auto& config = setup->config;
  if (std::tie(config.web_listen, config.control_port, config.sysfs_root, config.state_dir) !=
      std::tie(first_.web_listen, first_.control_port, first_.sysfs_root, first_.state_dir)) {
    spdlog::warn("web.listen, control.port, sysfs_root and state_dir change only at a restart");
    config.control_port = first_.control_port;
  }
  return setup;
}

}  // namespace fabricprobe
