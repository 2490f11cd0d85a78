#pragma once

#include "exporter/local/setup.hpp"
#include "exporter/web/access.hpp"
#include "exporter/wire/state_files.hpp"

namespace fabricprobe {

// Notices when the configuration, or anything that it points to, has changed. Calls block.
class Reloader {
 public:
  explicit Reloader(ConfigSource source) : source_(std::move(source)) {}

  // The first set-up. A name that does not resolve yet is no error: the service may still be starting.
  Result<Setup> start();
  // A new set-up or the reason why there is none, if anything has changed. Call about once a second.
  std::optional<Result<Setup>> poll(bool forced, Time now);
  // What goes with the last set-up.
  const WebAccess& web_access() const { return web_access_; }

 private:
  bool dns_changed(Time now);
  Result<Setup> load();

  ConfigSource source_;
  Config first_;    // for the keys that need a restart
  Config watched_;  // names the files to watch, also those of a configuration that did not load
  WebAccess web_access_;
  std::string loaded_print_;
  std::string last_print_;
  std::vector<std::string> dns_peers_;
  std::vector<std::string> dns_candidate_;
  Time next_lookup_{};
};

}  // namespace fabricprobe
