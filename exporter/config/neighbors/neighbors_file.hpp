#pragma once

#include <filesystem>
#include <vector>

#include "probe/base/result.hpp"
#include "probe/base/units.hpp"
#include "probe/hardware/switch_port.hpp"

namespace fabricprobe {

constexpr const char* kUsualNeighborsFile = "/var/lib/fabricprobe-neighbors/neighbors.json";

// What a switch has told of one cable.
struct SeenCable {
  std::string device;  // a netdev, or an InfiniBand port such as "mlx5_0:1"
  SwitchPort end;
  // A link that is down tells nothing, just when its switch port is wanted. So the last answer is kept.
  bool current = true;

  bool operator==(const SeenCable&) const = default;
};

// What fabricprobe-neighbors hands to the exporter.
struct Neighbors {
  std::vector<SeenCable> cables;
  std::vector<std::string> troubles;  // each says which source failed, and why

  bool operator==(const Neighbors&) const = default;
};

// Once the file is some minutes old, nothing in it is current.
Result<Neighbors> read_neighbors(const std::filesystem::path& path, WallTime now);
Result<void> write_neighbors(const std::filesystem::path& path, const Neighbors& neighbors, WallTime now);

}  // namespace fabricprobe
