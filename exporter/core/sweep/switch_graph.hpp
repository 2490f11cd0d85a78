#pragma once

#include <unordered_map>

#include "exporter/config/hosts/switch_addresses.hpp"

namespace fabricprobe {

// The switches of the cabling file, and the cables between them whose ports have addresses.
class SwitchGraph {
 public:
  using Switch = uint32_t;
  // One direction of one cable. A trace shows it by the address of the port that receives.
  struct Way {
    Switch from;
    Switch to;
    std::string address;
  };
  struct Reach {
    static constexpr uint16_t kNever = 1000;

    uint16_t cables = kNever;
    uint32_t last_way = 0;  // of one shortest route
  };

  explicit SwitchGraph(const SwitchAddresses& addresses);

  const std::vector<Way>& ways() const { return ways_; }
  std::optional<uint32_t> way_to(const std::string& address) const;
  const std::vector<uint32_t>& ways_from(Switch from) const { return ways_from_[from]; }
  // How far each switch is from that one.
  const std::vector<Reach>& reach_from(Switch origin);

 private:
  std::vector<Way> ways_;
  std::unordered_map<std::string, uint32_t> by_address_;
  std::vector<std::vector<uint32_t>> ways_from_;
  std::vector<std::vector<Reach>> reaches_;
};

}  // namespace fabricprobe
