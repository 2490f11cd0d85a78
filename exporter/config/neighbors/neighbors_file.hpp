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

// A link from an InfiniBand leaf to another switch, as the two have told of it.
struct SeenUplink {
  struct End {
    SwitchPort port;
    std::optional<uint64_t> errors;  // the sum of its receive error counters
    bool saturated = false;          // one of them counts no more

    bool operator==(const End&) const = default;
  };

  std::string device;  // under the leaf
  End near;
  End far;
  uint32_t far_model = 0;
  int lanes = 0;  // 0 while it is down
  double lane_gigabits = 0;
  bool current = true;  // else it is kept only to know that the port is an uplink

  bool operator==(const SeenUplink&) const = default;
};

// What fabricprobe-neighbors hands to the exporter.
struct Neighbors {
  std::vector<SeenCable> cables;
  std::vector<std::string> troubles;  // each says which source failed, and why
  std::vector<SeenUplink> uplinks;

  bool operator==(const Neighbors&) const = default;
};

// Once the file is some minutes old, nothing in it is current.
Result<Neighbors> read_neighbors(const std::filesystem::path& path, WallTime now);
Result<void> write_neighbors(const std::filesystem::path& path, const Neighbors& neighbors, WallTime now);

// The other way, the exporter names the ports whose leaves this node is to read. That lapses in the same way.
inline std::filesystem::path leaves_to_read_file(const std::filesystem::path& state_dir) {
  return state_dir / "leaves-to-read";
}
Result<void> write_leaves_to_read(const std::filesystem::path& path, const std::vector<std::string>& devices);
std::vector<std::string> read_leaves_to_read(const std::filesystem::path& path);

}  // namespace fabricprobe
