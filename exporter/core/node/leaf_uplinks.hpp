#pragma once

#include <deque>

#include "exporter/config/neighbors/neighbors_file.hpp"
#include "exporter/core/diagnosis/fault.hpp"

namespace fabricprobe {

// Judges the uplinks of one InfiniBand leaf by what the switches tell of them.
class LeafUplinks {
 public:
  void update(std::vector<SeenUplink> uplinks, Time now);
  // With neither port nor rail.
  std::vector<Fault> findings() const;

 private:
  // What one end has received.
  struct Errors {
    std::optional<uint64_t> last;
    std::deque<std::pair<Time, uint64_t>> rises;
    bool hit_ceiling = false;  // while it was watched

    void update(const SeenUplink::End& end, Time now);
    std::optional<std::string> trouble() const;
  };

  std::optional<std::string> why_slow(const SeenUplink& uplink) const;

  std::vector<SeenUplink> uplinks_;
  std::map<std::string, std::array<Errors, 2>> errors_;  // by the leaf's port: its own, and the far end's
};

}  // namespace fabricprobe
