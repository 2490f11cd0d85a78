#pragma once

#include <map>
#include <optional>
#include <string>

#include "probe/base/result.hpp"
#include "probe/hardware/port.hpp"

namespace fabricprobe {

// The rail of each device or port that the operator named. The letter case of a device does not matter.
class RailMap {
 public:
  static constexpr int kEveryPort = 0;  // as a port number

  // An error if that puts a port on two rails.
  Result<void> add(const PortId& port, const std::string& rail);
  std::optional<std::string> find(const PortId& port) const;

 private:
  std::map<std::string, std::map<int, std::string>> rails_by_device_;
};

}  // namespace fabricprobe
