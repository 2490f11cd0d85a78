#pragma once

#include "exporter/neighbor_reader/uplinks.hpp"

namespace fabricprobe {

// Adds the cables of `before` of which nothing is heard now.
void keep_last_answers(Neighbors& fresh, const Neighbors& before);

class NeighborReader {
 public:
  struct Options {
    std::string output = kUsualNeighborsFile;
    std::string state_dir = "/var/lib/fabricprobe";  // the exporter's
    std::string lldp_socket;
    Duration interval = 30s;
  };

  explicit NeighborReader(Options options) : options_(std::move(options)) {}

  // Asks lldpd and the InfiniBand switches, and brings the file up to date.
  Result<void> update();

 private:
  Options options_;
  ManagementPorts ports_;
  SwitchAsker switches_{4 * options_.interval,
                        [this](const PortId& port) { return ask_switch(ports_, port); }};
  UplinkReader uplinks_{ports_, options_.interval};
};

}  // namespace fabricprobe
