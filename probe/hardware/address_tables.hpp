#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "probe/hardware/port.hpp"
#include "probe/hardware/sysfs_files.hpp"

namespace fabricprobe {

// Both give the entries in use, in table order. Tables have gaps, so every slot is read.
std::vector<Gid> read_gids(SysfsFiles& files, const std::filesystem::path& port_folder,
                           std::optional<LinkLayer> link_layer);
std::vector<uint16_t> read_pkeys(const std::filesystem::path& port_folder);

// The address by which IP routes lead to a RoCE port.
std::optional<Address> ip_address_of(std::span<const Gid> table);

}  // namespace fabricprobe
