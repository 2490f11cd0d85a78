#pragma once

#include <set>

#include "exporter/host/setup/setup.hpp"
#include "exporter/host/state/state_files.hpp"
#include "exporter/serve/web/access.hpp"

namespace fabricprobe {

// Notices when the configuration, or anything that it points to, has changed. Calls block.
class Reloader {
 public:
  using Peers = Result<std::vector<std::string>>;
  using LookUp = std::function<Peers(const std::string& name)>;

  explicit Reloader(ConfigSource source, LookUp look_up = look_up_peers)
      : source_(std::move(source)), look_up_(std::move(look_up)) {}

  // The first set-up. A name that does not resolve yet is no error: the service may still be starting.
  Result<Setup> start();
  // A new set-up or the reason why there is none, if anything has changed. Call about once a second.
  std::optional<Result<Setup>> poll(bool forced, Time now);
  // What goes with the last set-up.
  const WebAccess& web_access() const { return web_access_; }

 private:
  bool network_changed(Time now);
  bool dns_changed();
  bool own_address_came_up();
  Result<Setup> load();
  Result<void> follow(const Config& config);
  Result<void> accept(const Setup& setup);

  ConfigSource source_;
  LookUp look_up_;
  std::optional<Config> first_;  // for the keys that need a restart
  Config watched_;               // names the files to watch, also those of a configuration that did not load
  WebAccess web_access_;
  std::string loaded_print_;
  std::string last_print_;
  Peers dns_peers_;
  std::vector<std::string> dns_candidate_;
  Time next_lookup_{};

  // Of the last set-up.
  bool had_entries_ = false;
  std::set<std::string> with_topology_;         // rails
  std::shared_ptr<const Cluster> unlisted_in_;  // its cluster, if that has members and this node is not one
};

}  // namespace fabricprobe
