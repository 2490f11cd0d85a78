#pragma once

#include "exporter/config/settings/config.hpp"
#include "exporter/config/settings/setting.hpp"

namespace fabricprobe {

// Readers for the values of the `ports` section that are more than a number or a word.

int read_rdma_mtu(const Setting& setting);
uint16_t read_pkey(const Setting& setting);
std::string read_netdev(const Setting& setting);
// `name` is the text or the key of `setting`.
std::string read_rail_name(const Setting& setting, std::string_view name);
RailMap read_rail_map(const Setting& setting);

}  // namespace fabricprobe
